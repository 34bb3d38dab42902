"""A model of timm classifies images. The last batch is smaller."""

import torch
import witness
from common import BACKEND, NAME
from without_torchvisions_operators import timm

model = timm.create_model(NAME, num_classes=10).eval()
model = torch.compile(model, backend=BACKEND)
with torch.no_grad():
    for images in torch.randn(23, 3, 64, 64).split(3):
        witness.note(model(images).mean())
