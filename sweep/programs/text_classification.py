"""A classifier is trained on batches of several lengths, and then evaluated."""

import torch
import witness
from common import BACKEND, NAME
from small import small_config, tokens
from transformers import AutoModelForSequenceClassification

model = AutoModelForSequenceClassification.from_config(small_config(NAME))
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
model = torch.compile(model, backend=BACKEND)
for length in (12, 20, 16, 24, 14, 18, 22, 10):
    loss = model(**tokens(4, length), labels=torch.randint(0, 2, (4,))).loss
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
    witness.note(loss)

model.eval()
with torch.no_grad():
    for length in (16, 20, 12):
        witness.note(model(**tokens(4, length)).logits)
