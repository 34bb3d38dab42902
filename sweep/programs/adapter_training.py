"""peft adapts a Llama, with gradient checkpointing. The name is that of the method's configuration."""

import peft
import torch
import witness
from common import BACKEND, NAME
from small import small_config, tokens
from transformers import AutoModelForCausalLM

model = AutoModelForCausalLM.from_config(small_config("llama"))
model.gradient_checkpointing_enable()
model = peft.get_peft_model(model, getattr(peft, NAME)(task_type="CAUSAL_LM"))
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
model = torch.compile(model, backend=BACKEND)
for _ in range(8):
    batch = tokens(4, 16)
    loss = model(**batch, labels=batch["input_ids"]).loss
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
    witness.note(loss)
