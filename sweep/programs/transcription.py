"""A speech model with a compiled forward transcribes three batches."""

import torch
import witness
from common import BACKEND, NAME
from small import small_config
from transformers import AutoModelForSpeechSeq2Seq

config = small_config(NAME)
model = AutoModelForSpeechSeq2Seq.from_config(config).eval()
model.forward = torch.compile(model.forward, backend=BACKEND)
sound = (16, 64) if model.main_input_name == "input_features" else (4000,)
for batch in (2, 2, 3):
    witness.note(model.generate(torch.randn(batch, *sound), max_new_tokens=6, min_new_tokens=6, do_sample=False))
