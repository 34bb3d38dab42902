"""Writes `docs/causes.md` from the causes."""

import re
from pathlib import Path

from tracepage.diagnosis.breaks.causes import constructs
from tracepage.diagnosis.failures import triton, wrappers
from tracepage.diagnosis.topics import TOPICS

FIXTURES = Path(__file__).parents[1] / "fixtures"
BY_TOPIC = {topic.title: topic.causes for topic in TOPICS}


def _names(*lists):
    return [cause.name for causes in lists for cause in causes]


_CONSTRUCTS = [name for name in _names(constructs.CAUSES) if not (FIXTURES / "causes" / name).is_dir()]
_NEEDS = {
    "a GPU": [
        *_names(BY_TOPIC["CUDA graphs"], triton.CAUSES),
        "autotuning-in-vain",
        "bfloat16-not-compiled",
        "compile-worker-failed",
        "cudagraph-gradient-overwritten",
        "cudagraph-output-overwritten",
        "data-parallel",
        "device-copy",
        "device-event",
        "fsdp-flat-parameters",
        "launch-bound",
        "no-c-compiler",
        "out-of-memory",
        "slow-autotuning",
        "softmax-in-two-passes",
        "tf32-is-off",
        "too-few-sms",
        "triton-allocator",
        "triton-kernel",
    ],
    "console text": [
        *_names(wrappers.CAUSES),
        "compiled-under-a-tracer",
        "complex-not-fused",
        "deprecated-inside-torch",
        "dispatch-mode",
        "export-inputs-not-a-tuple",
        "export-of-torchscript",
        "export-packed-weights",
        "export-reason-cut",
        "export-unknown-output",
        "global-hooks-run-twice",
        "lru-cache-traced",
        "profiler-ignored",
        "recompile-forbidden-by-stance",
        "size-stays-fixed",
        "tf32-set-the-old-way",
        "traceback-cut",
    ],
    "a recording of its own": [*_CONSTRUCTS, "export-condition-is-no-range", "shape-as-tensor", "warning-of-torch"],
    "several ranks": [*_names(BY_TOPIC["Ranks"]), "ddp-splitter"],
    "PyTorch/XLA": [*_names(BY_TOPIC["PyTorch/XLA"])],
    "an older torch": [
        "export-forward-replaced",
        "export-sliced-modules",
        "inference-tensors",
        "limit-raised-as-an-error",
        "traced-tensor-kept",
    ],
    "a broken machine": ["cache-not-usable", "damaged-cache", "no-openmp", "old-cpp-library"],
    "Windows": ["embedded-python", "msvc-not-set-up", "wrong-encoding"],
    "a large model": ["slow-guards", "slow-kernels"],
    "another Python or system": ["unsupported-platform", "unsupported-python"],
    "a backend that compiles late": ["error-not-logged"],
    "a graph that can be keyed but not stored": ["unpicklable-cache-entry"],
    "torch before 2.5": ["reason-not-logged"],
}
WITHOUT_A_SCENARIO = {name: need for need, names in _NEEDS.items() for name in names}
"""What it would take to show each."""
NOTHING_TO_CURE = ("python-between-operators", "idle-device", "fused-optimizer", "autotuning-chose")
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

MEASURED = {cause.name for topic in ("Uncompiled work", "Wrong results") for cause in BY_TOPIC[topic]}
"""Their programs are under `fixtures/measured`."""

_HEAD = """\
# Causes

These are the values of `findings[].cause`, each with its cures, the best first. A report fills in your own names,
leaves out the cures that do not fit, and says what each gives up. `make causes` writes this page.

A cure is *safe* if it cannot change your results, beyond rounding. Each is marked with how it is proven:

- *Patch*: its action was applied to a program that has the cause. The cause went, the results and gradients stayed the
  same, and no less was compiled, but for the lines around a loop whose body is compiled instead.
- *By hand*: it is only words. A program that has the cause was changed as they say. The cause went, and the results and
  gradients stayed the same.
- *Profile*: the finding went from the profile of a program under `fixtures/profiled`. Results were not compared.
- *Measured*: a program under `fixtures/measured` was changed, by the action's patch or by hand, and measured again. Its
  results were then right, and its uncompiled work was gone.
- *Not proven*: no recording shows it, and the mark says what that would take. Of a setting or an argument, it is known
  only that torch accepts it.

Every name of torch in a cure is checked in the versions under `fixtures/torch-names` for which it is offered.

The programs are those of the proofs. In them, `sample` makes a random tensor, `keep` notes a result so that it can be
compared, and `compiled` stands for `torch.compile`. Where a cure is only words, the branch on `CURE` shows it.
"""


def _readable(text):
    text = re.sub(r"(?<!\{)\{(\w+)\}", lambda blank: blank[1] if "_" in blank[1] else "…", text)
    return text.format()


def _proof_of(cause, cure):
    if needs := WITHOUT_A_SCENARIO.get(cause.name):
        return f"not proven: it takes {needs}"
    if cure.name == "compile-the-optimizer":
        return "not proven: it takes an optimizer that has no fused step"
    if cause.name in MEASURED:
        return "measured, from its patch" if cure.action else "measured"
    if cause.name in PROFILED:
        return "profile, from its patch" if cure.action else "profile"
    return "patch" if cure.action else "by hand"


def _program(file):
    """Without the comments that only the proofs read."""
    text = re.sub(r"^# (?:SINCE|NEAR MISS|CONSOLE).*\n", "", file.read_text(encoding="utf-8"), flags=re.MULTILINE)
    return ["```python", re.sub(r'"""\n{3,}', '"""\n\n', text).strip(), "```", ""]


def _patch(file):
    _, _, *lines = file.read_text(encoding="utf-8").splitlines()
    changed = [line for line in lines if line.startswith(("+", "-")) and line[1:].strip()]
    return [f"With `{file.stem}`:", "", "```diff", *changed, "```", ""]


def _examples(cause):
    folders = (FIXTURES / kind / cause.name for kind in ("causes", "measured"))
    profiled = FIXTURES / "profiled" / PROFILED.get(cause.name, cause.name)
    if not (folder := next((one for one in (*folders, profiled) if (one / "scenario.py").exists()), None)):
        return []
    patches = sorted(folder.glob("*.patch"))
    summary = "A program that has it" + (", and the patch" if patches else "")
    shown = [line for file in patches for line in _patch(file)]
    return [f"<details><summary>{summary}</summary>", "", *_program(folder / "scenario.py"), *shown, "</details>", ""]


def _cure(cause, cure):
    text = cure.text.replace("{code}", cure.action.shown) if cure.action else cure.text
    safe = {True: "Safe; ", False: "Not safe; "}.get(cure.safe, "Mostly safe; ")
    return f"- {_readable(text)} *{safe}{_proof_of(cause, cure)}.*"


def _section(cause):
    phrase = _readable(cause.phrase)
    what = [f"{phrase[:1].upper()}{phrase[1:]}."] if phrase else []
    paragraph = " ".join([*what, *([_readable(cause.normal)] if cause.normal else [])])
    cures = [_cure(cause, cure) for cure in {cure.name: cure for cure in cause.cures}.values()]
    blocks = ([f"### `{cause.name}`"], [paragraph] if paragraph else [], cures)
    return [*(line for block in blocks if block for line in (*block, "")), *_examples(cause)]


def page():
    lines = [_HEAD]
    for topic, causes in BY_TOPIC.items():
        lines += [f"## {topic}", "", *(line for cause in causes for line in _section(cause))]
    return "\n".join(lines)


if __name__ == "__main__":
    print(page(), end="")
