"""A language model is trained on batches of one size."""

import torch
import witness
from common import BACKEND, NAME
from small import small_config, tokens
from transformers import AutoModelForCausalLM

model = AutoModelForCausalLM.from_config(small_config(NAME))
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
model = torch.compile(model, backend=BACKEND)
for _ in range(8):
    batch = tokens(4, 16)
    loss = model(**batch, labels=batch["input_ids"]).loss
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
    witness.note(loss)
