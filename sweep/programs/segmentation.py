"""A model labels the pixels of images of several sizes."""

import torch
import witness
from common import BACKEND, NAME
from small import small_config
from transformers import AutoModelForSemanticSegmentation

model = AutoModelForSemanticSegmentation.from_config(small_config(NAME)).eval()
model = torch.compile(model, backend=BACKEND)
with torch.no_grad():
    for size in (64, 96, 64, 128, 96, 64, 128, 96):
        witness.note(model(torch.randn(1, 3, size, size)).logits.mean())
