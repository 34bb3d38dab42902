"""PyTorch/XLA's debug output (`debug`) and graph dumps (`dumps`)."""
