"""Chooses the models by a rule that does not know how they compile, and writes `models.txt`.

For each program, the library's own list of names is put in the order of a hash. The first names are taken with which
the program is small and runs uncompiled. Of all that are taken, every third is set aside.
"""

import hashlib
import importlib
import itertools
import multiprocessing
import os
import runpy
import sys
import tempfile
from collections.abc import Iterable, Iterator

import diffusers
import peft
import torch
import torch_geometric
from cases import MODELS, PROGRAMS
from transformers.models.auto import modeling_auto

_MOST_PARAMETERS = 6_000_000
_MOST_MODULES = 260
_MOST_SECONDS = 40


def _transformers(task: str) -> list[str]:
    return list(getattr(modeling_auto, f"MODEL_FOR_{task}_MAPPING_NAMES"))


def _ending_in(ending: str, library: object) -> list[str]:
    return [name for name in dir(library) if name.endswith(ending)]


def _lists() -> Iterator[tuple[str, int, Iterable[str]]]:
    """Each program, how many models it gets, and the names to choose from."""
    yield "causal_training", 10, _transformers("CAUSAL_LM")
    yield "text_classification", 6, _transformers("SEQUENCE_CLASSIFICATION")
    yield "translation_training", 4, _transformers("SEQ_TO_SEQ_CAUSAL_LM")
    yield "generation", 9, _transformers("CAUSAL_LM")
    yield "wrapped_generation", 3, _transformers("CAUSAL_LM")
    yield "translation", 4, _transformers("SEQ_TO_SEQ_CAUSAL_LM")
    yield "speech_training", 3, _transformers("AUDIO_CLASSIFICATION")
    yield "transcription", 2, _transformers("SPEECH_SEQ_2_SEQ")
    yield "image_classification", 6, _transformers("IMAGE_CLASSIFICATION")
    yield "segmentation", 2, _transformers("SEMANTIC_SEGMENTATION")
    yield "export", 6, _transformers("MASKED_LM")
    yield "trainer", 4, _transformers("CAUSAL_LM")
    yield "two_ranks", 3, _transformers("MASKED_LM")
    yield "lightning_module", 3, _transformers("SEQUENCE_CLASSIFICATION")
    yield "sentence_encoding", 3, _transformers("MASKED_LM")
    yield "adapter_training", 6, [config.__name__ for config in peft.PEFT_TYPE_TO_CONFIG_MAPPING.values()]
    yield "sampling", 9, _ending_in("Scheduler", diffusers)
    yield "pipeline", 2, ("DDIMPipeline", "DDPMPipeline", "PNDMPipeline")
    yield "graph_classification", 9, _ending_in("Conv", torch_geometric.nn)
    yield "timm_inference", 8, importlib.import_module("without_torchvisions_operators").timm.list_models()


def _try(program: str, name: str) -> None:
    """In a process of its own, which fails if the model is large or does not run."""
    parameters, modules = [], itertools.count()

    def count_parameter(_module: object, _name: str, parameter: torch.Tensor) -> None:
        parameters.append(parameter.numel())
        assert sum(parameters) < _MOST_PARAMETERS

    def count_module(*_: object) -> None:
        assert next(modules) < _MOST_MODULES

    def call_it(model: torch.nn.Module, *_: object, **__: object) -> object:
        return type("Exported", (), {"module": staticmethod(lambda: model)})

    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    torch.nn.modules.module.register_module_parameter_registration_hook(count_parameter)
    torch.nn.modules.module.register_module_module_registration_hook(count_module)
    torch.compiler.set_stance("force_eager")
    torch.export.export = call_it
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        sys.argv = [program, name]
        runpy.run_path(str(PROGRAMS / f"{program}.py"))
    assert torch.tensor(sys.modules["witness"]._results).isfinite().all()


def _runs(program: str, name: str) -> bool:
    process = multiprocessing.get_context("fork").Process(target=_try, args=(program, name))
    process.start()
    process.join(_MOST_SECONDS)
    process.kill()
    return process.exitcode == 0


def _chosen() -> Iterator[str]:
    for program, count, names in _lists():
        in_order = sorted(names, key=lambda name: hashlib.sha256(f"{program} {name}".encode()).digest())
        for name in itertools.islice((name for name in in_order if _runs(program, name)), count):
            print(program, name, flush=True)
            yield f"{program} {name}"


if __name__ == "__main__":
    sys.path.insert(0, str(PROGRAMS))
    # Each try is a fork, which then need not import these again.
    for library in ("transformers.modeling_utils", "transformers.trainer", "lightning", "sentence_transformers"):
        importlib.import_module(library)
    lines = [f"{line} {'aside' if number % 3 == 2 else 'tuned'}\n" for number, line in enumerate(_chosen())]
    MODELS.write_text("".join(lines))
