"""`Trainer` trains a language model with gradient checkpointing, and evaluates it."""

import witness
from common import BACKEND, NAME
from small import collate, small_config, texts
from transformers import AutoModelForCausalLM, Trainer, TrainingArguments

model = AutoModelForCausalLM.from_config(small_config(NAME))
arguments = TrainingArguments(
    "checkpoints",
    per_device_train_batch_size=4,
    per_device_eval_batch_size=4,
    num_train_epochs=1,
    torch_compile=True,
    torch_compile_backend=BACKEND,
    gradient_checkpointing=True,
    eval_strategy="epoch",
    save_strategy="no",
    report_to=[],
    use_cpu=True,
    disable_tqdm=True,
)
trainer = Trainer(model, arguments, data_collator=collate, train_dataset=texts(32), eval_dataset=texts(8))
witness.note(trainer.train().training_loss)
