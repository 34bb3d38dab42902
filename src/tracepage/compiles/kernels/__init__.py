"""Which kernels does each graph run, and from which lines?"""
