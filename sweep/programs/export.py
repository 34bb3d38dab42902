"""A model is exported for any batch and any length, and then run on other sizes."""

import torch
import witness
from common import NAME
from small import small_config, tokens
from torch.export import Dim
from transformers import AutoModelForMaskedLM

model = AutoModelForMaskedLM.from_config(small_config(NAME)).eval()
sizes = {0: Dim("batch"), 1: Dim("length")}
shapes = {"input_ids": sizes, "attention_mask": sizes}
exported = torch.export.export(model, (), tokens(2, 8), dynamic_shapes=shapes)
batch = tokens(3, 12)
logits = exported.module()(**batch).logits
torch.testing.assert_close(logits, model(**batch).logits)
witness.note(logits.mean())
