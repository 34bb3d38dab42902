"""A speech classifier is trained on raw audio."""

import torch
import witness
from common import BACKEND, NAME
from small import small_config
from transformers import AutoModelForAudioClassification

model = AutoModelForAudioClassification.from_config(small_config(NAME))
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
model = torch.compile(model, backend=BACKEND)
for _ in range(8):
    loss = model(torch.randn(2, 8000), labels=torch.randint(0, 2, (2,))).loss
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
    witness.note(loss)
