"""sentence-transformers encodes sentences of several lengths."""

import torch
import witness
from common import BACKEND, NAME
from sentence_transformers import SentenceTransformer
from small import small_config
from transformers import AutoModel, BertTokenizer

WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "one", "two", "three"]
AutoModel.from_config(small_config(NAME)).save_pretrained("checkpoints")
BertTokenizer({word: number for number, word in enumerate(WORDS)}, model_max_length=128).save_pretrained("checkpoints")

model = SentenceTransformer("checkpoints", device="cpu")
model = torch.compile(model, backend=BACKEND)
sentences = ["one two three " * (1 + number % 9) for number in range(32)]
witness.note(model.encode(sentences, batch_size=4).mean(axis=1))
