"""Which libraries are not tensor code, so that nothing is gained by compiling them."""

import sys
from collections import defaultdict

from tracepage.model.compile import Compile
from tracepage.model.stack import Origin, Stack

_FEWEST_COMPILES = 3
# These packages run the user's own code, or have causes of their own.
_PLUMBING = {"abc", "collections", "contextlib", "copy", "dataclasses", "enum", "functools", "logging", "runpy"}
_PLUMBING |= {"threading", "typing", "warnings", "unittest", "asyncio", "concurrent", "multiprocessing"}


class Libraries:
    def __init__(self, compiles: list[Compile]) -> None:
        by_library: dict[str, list[Compile]] = defaultdict(list)
        for compile in compiles:
            if compile.place and compile.place.library:
                by_library[compile.place.library].append(compile)
        without_tensors = {
            library
            for library, own in by_library.items()
            if len(own) >= _FEWEST_COMPILES and not any(map(_takes_tensors, own))
        }
        self._foreign = (without_tensors - TENSOR_CODE) | NOT_TENSOR_CODE | (sys.stdlib_module_names - _PLUMBING)

    def foreign_one_in(self, stack: Stack) -> str | None:
        """If the stack ends in libraries that are not tensor code, the one of them that the user's code calls."""
        called = None
        for frame in reversed(stack):
            if frame.origin is Origin.USER:
                return called
            package = frame.short_file.partition("/")[0].removesuffix(".py")
            if package in self._foreign:
                called = package
            elif frame.library:
                return None
        return None


def _takes_tensors(compile: Compile) -> bool:
    return any("___from_numpy" not in tensor.source for tensor in compile.inputs)


NOT_TENSOR_CODE = frozenset(
    {
        "PIL",
        "cv2",
        "cvxpy",
        "h5py",
        "joblib",
        "librosa",
        "loguru",
        "matplotlib",
        "mlflow",
        "networkx",
        "numba",
        "numpy",
        "omegaconf",
        "pandas",
        "rdkit",
        "requests",
        "rich",
        "scipy",
        "shapely",
        "skimage",
        "sklearn",
        "statsmodels",
        "tensorboard",
        "tensorboardX",
        "tqdm",
        "wandb",
        "yaml",
    }
)
TENSOR_CODE = frozenset(
    {
        "accelerate",
        "deepspeed",
        "diffusers",
        "einops",
        "lightning",
        "peft",
        "pytorch_lightning",
        "sentence_transformers",
        "tensordict",
        "timm",
        "torch_geometric",
        "torchaudio",
        "torchmetrics",
        "torchvision",
        "transformers",
        "trl",
        "vllm",
    }
)
