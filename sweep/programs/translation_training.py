"""An encoder and a decoder are trained with gradient checkpointing."""

import torch
import witness
from common import BACKEND, NAME
from small import small_config, tokens
from transformers import AutoModelForSeq2SeqLM

model = AutoModelForSeq2SeqLM.from_config(small_config(NAME))
model.gradient_checkpointing_enable()
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
model = torch.compile(model, backend=BACKEND)
for _ in range(8):
    loss = model(**tokens(4, 16), labels=tokens(4, 8)["input_ids"]).loss
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
    witness.note(loss)
