"""Writes `docs/causes.md` from the catalogue."""

import re

from tracepage.catalogue import BY_TOPIC

WITHOUT_A_SCENARIO = {
    "reason-not-logged": "torch before 2.5",
    "size-stays-fixed": "console text",
    "export-unknown-output": "console text",
    **{cause.name: "a GPU" for cause in BY_TOPIC["CUDA graphs"]},
    "traceback-cut": "console text",
    "cudagraph-output-overwritten": "a GPU",
    "no-triton": "a GPU",
    "gpu-too-old": "a GPU",
    "out-of-memory": "a GPU",
    "slow-autotuning": "a GPU",
    "slow-kernels": "a large model",
    "slow-guards": "a large model",
    **dict.fromkeys(("launch-bound", "device-copy", "autotuning-in-vain"), "a GPU"),
    **{cause.name: "several ranks" for cause in BY_TOPIC["Ranks"]},
    **{cause.name: "PyTorch/XLA" for cause in BY_TOPIC["PyTorch/XLA"]},
}
"""What it would take to show each."""

NOTHING_TO_CURE = ("python-between-operators", "idle-device", "autotuning-chose")
PROFILED = {
    "slow-sort": "inference",
    "slow-custom-operator": "custom",
    "slow-fallback": "inverse",
    "waiting-for-data": "loader",
    "eager-optimizer": "optimizer",
    "slow-eager-operator": "metric",
    "time-outside-compile": "outside",
    "overhead-exceeds-work": "overhead",
    "many-tiny-graphs": "fragments",
    "backend-without-kernels": "backend",
    "time-in-abandoned-function": "abandoned",
    "compiled-code-not-called": "bypassed",
    "time-in-excluded-function": "excluded",
}
"""Their programs under `fixtures/profiled`."""

_HEAD = """\
# Causes

These are the values of `findings[].cause`, each with its first cure. A report fills in your own names, adds the other
cures that fit, and says what each gives up. `make causes` writes this page from the catalogue.

Each cause has a scenario under `fixtures/causes` or `fixtures/profiled`, recorded with and without each cure. The
cures marked *not proven* have none, and say what it would take.
"""


def _row(cause):
    text = cause.normal or cause.cures[0].text
    text = re.sub(r"(?<!\{)\{(\w+)\}", lambda blank: blank[1] if "_" in blank[1] else "…", text)
    needs = WITHOUT_A_SCENARIO.get(cause.name)
    mark = f" *Not proven: it takes {needs}.*" if needs else ""
    return f"| `{cause.name}` | {text.format()}{mark} |"


def page():
    lines = [_HEAD]
    for topic, causes in BY_TOPIC.items():
        lines += [f"## {topic}", "", "| Cause | What to do |", "|---|---|", *map(_row, causes), ""]
    return "\n".join(lines)


if __name__ == "__main__":
    print(page(), end="")
