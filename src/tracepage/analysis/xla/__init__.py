"""Where does a PyTorch/XLA program cut its graph, and does it settle?"""
