"""An encoder and a decoder with a compiled forward translate three batches."""

import torch
import witness
from common import BACKEND, NAME
from small import small_config, tokens
from transformers import AutoModelForSeq2SeqLM

model = AutoModelForSeq2SeqLM.from_config(small_config(NAME)).eval()
model.forward = torch.compile(model.forward, backend=BACKEND)
for length in (6, 9, 7):
    witness.note(model.generate(**tokens(2, length), max_new_tokens=6, min_new_tokens=6, do_sample=False))
