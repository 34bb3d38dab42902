"""Imports timm beside a CPU build of torch, with which PyPI's torchvision cannot load its own operators.

torchvision is kept in a folder of its own, since transformers would import it too.
"""

import importlib
import sys

import torch

sys.path.append(f"{sys.prefix}/torchvision/site-packages")
for operator in ("nms", "qnms"):
    torch.library.define(f"torchvision::{operator}", "(Tensor boxes, Tensor scores, float threshold) -> Tensor")
timm = importlib.import_module("timm")
