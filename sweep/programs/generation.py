"""A language model with a compiled forward completes three batches of prompts."""

import torch
import witness
from common import BACKEND, NAME
from small import prompts, small_config
from transformers import AutoModelForCausalLM

model = AutoModelForCausalLM.from_config(small_config(NAME)).eval()
model.forward = torch.compile(model.forward, backend=BACKEND)
for length in (6, 9, 7):
    witness.note(model.generate(**prompts(2, length), max_new_tokens=6, min_new_tokens=6, do_sample=False))
