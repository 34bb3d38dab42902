"""Lightning trains a compiled module that logs its loss and its accuracy."""

import lightning
import torch
import torchmetrics
import witness
from common import BACKEND, NAME
from small import small_config, tokens
from transformers import AutoModelForSequenceClassification


class Classifier(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.network = AutoModelForSequenceClassification.from_config(small_config(NAME))
        self.accuracy = torchmetrics.Accuracy("multiclass", num_classes=2)

    def training_step(self, batch):
        output = self.network(**batch)
        self.log("loss", output.loss)
        return output.loss

    def validation_step(self, batch):
        self.accuracy(self.network(**batch).logits, batch["labels"])
        self.log("accuracy", self.accuracy)

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.01)


def loader(count):
    batches = [{**tokens(4, 16), "labels": torch.randint(0, 2, (4,))} for _ in range(count)]
    return torch.utils.data.DataLoader(batches, batch_size=None)


model = torch.compile(Classifier(), backend=BACKEND)
trainer = lightning.Trainer(
    max_epochs=1, accelerator="cpu", logger=False, enable_checkpointing=False, enable_progress_bar=False
)
trainer.fit(model, loader(8), loader(2))
witness.note(trainer.callback_metrics["loss"])
