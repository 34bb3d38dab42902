"""accelerate trains a masked language model on two ranks."""

import torch
import witness
from accelerate import Accelerator
from common import BACKEND, NAME
from small import small_config, tokens
from transformers import AutoModelForMaskedLM

accelerator = Accelerator(cpu=True, dynamo_backend=BACKEND)
model = AutoModelForMaskedLM.from_config(small_config(NAME))
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
model, optimizer = accelerator.prepare(model, optimizer)
torch.manual_seed(accelerator.process_index)
for _ in range(8):
    batch = tokens(4, 16)
    loss = model(**batch, labels=batch["input_ids"]).loss
    accelerator.backward(loss)
    optimizer.step()
    optimizer.zero_grad()
    witness.note(loss)
accelerator.end_training()
