"""An image classifier is trained on batches of one size."""

import torch
import witness
from common import BACKEND, NAME
from small import IMAGE, small_config
from transformers import AutoModelForImageClassification

model = AutoModelForImageClassification.from_config(small_config(NAME))
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
model = torch.compile(model, backend=BACKEND)
for _ in range(8):
    loss = model(torch.randn(2, 3, IMAGE, IMAGE), labels=torch.randint(0, 2, (2,))).loss
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
    witness.note(loss)
