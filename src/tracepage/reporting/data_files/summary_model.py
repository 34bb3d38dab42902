"""The fields of `summary.json`, as the Python API gives them and as the published schema has them."""

import json
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field


class _Model(BaseModel):
    model_config = ConfigDict(defer_build=True)


class Problem(_Model):
    line: int | None
    message: str


class Input(_Model):
    path: str
    format: str = Field(description="torch-trace, torch-console, profile, probe, xla-debug, xla-graphs or dispatch")
    rank: int | None
    records: int
    problems: list[Problem]
    repairs: list[str] = Field([], description="What was undone so that it could be read")


class Skipped(_Model):
    path: str
    reason: str


class Totals(_Model):
    compiles: int
    recompiles: int = Field(description="Without retries, and attempts that torch refused")
    graph_breaks: int = Field(description="Distinct sites")
    failures: int = Field(description="Suppressed errors too, but no break or limit")
    compile_seconds: float | None


class Compiled(_Model):
    operations: int = Field(description="In the largest graph of each function, on the rank that has most")
    lines: dict[str, int] = Field(description="By a hash of each line of source, how often those graphs have it")


class Compile(_Model):
    key: str = Field(description="Unique in the report")
    id: str = Field(description="As torch spells it, without the attempt")
    rank: int | None
    status: Literal["ok", "graph-break", "empty", "fallback", "failed", "unfinished", "running"]
    function: str | None
    file: str | None
    line: int | None
    seconds: float | None = Field(description="The backward and run-time autotuning included")
    calls: int | None = Field(None, description="Forward calls in the profile")
    run_seconds: float | None = Field(None, description="With the backward; without compiling or other compiles")
    page: str = Field(description="Relative to index.html")


class Cure(_Model):
    name: str
    text: str = Field(description="With what it gives up")
    safe: bool = Field(description="It cannot change the program's results, beyond rounding")
    action: Literal["setting", "argument", "edit", "place"] | None = Field(description="Null if it is only words")
    tried: str | None = Field(None, description="How it went when `tracepage fix` tried it on this program")


class Finding(_Model):
    kind: str
    severity: Literal["error", "warning", "info"]
    fingerprint: str = Field(description="Survives moved lines, other checkout paths and reworded titles")
    cause: str | None = Field(None, description="The name of what tracepage knows about it, if anything")
    caused_by: str | None = Field(None, description="The fingerprint of the root finding that this one follows from")
    title: str
    detail: str
    advice: str
    cures: list[Cure] = Field([], description="Those that the advice tells of, the best first")
    file: str | None
    line: int | None
    source: str | None = Field(None, description="The text of that line")
    count: int
    seconds: float | None = Field(description="Its run time if a profile measured it, or else avoidable compile time")
    compiles: list[str] = Field(description="Their keys")
    ranks: list[int]
    page: str


class Kernel(_Model):
    name: str
    kind: Literal["triton", "cpp", "extern", "fallback", "collective"]
    compile: str | None = Field(description="Its key")
    backward: bool
    file: str | None
    lines: list[int]
    calls: int | None
    seconds: float | None = Field(description="On the device, if there is one")
    page: str


class EagerOperator(_Model):
    name: str
    calls: int
    seconds: float


class Profile(_Model):
    seconds: float = Field(description="Without compiling, and summed over the ranks")
    compiled_seconds: float
    eager: list[EagerOperator] = Field(description="Top-level operators outside any graph, the costliest first")


class XlaGraph(_Model):
    hash: str
    instructions: int | None
    page: str


class Xla(_Model):
    compilations: int | None
    executions: int | None
    graphs: list[XlaGraph]


class Dispatch(_Model):
    events: int
    calls: int


class Command(_Model):
    exit_code: int | None = Field(description="128 + N after signal N. Null if it was stopped, or was not seen to end")


class UncompiledPart(_Model):
    name: str = Field(description="As the user would write it")
    share: float
    reason: str
    file: str | None
    line: int | None


class Speedup(_Model):
    median: float
    low: float
    high: float


class Results(_Model):
    verdict: Literal["same", "rounding", "random", "differs", "unknown"]
    stage: Literal["dynamo", "aot", "inductor"] | None = Field(description="The first that has the difference")
    step: int | None = Field(description="Of the first difference, counted from 1")
    file: str | None
    line: int | None
    reason: str = Field(description="The verdict in words")


class Measured(_Model):
    compiled_share: float | None = Field(
        description="Of the time in the model's operators, the part in compiled graphs"
    )
    uncompiled: list[UncompiledPart] = Field(description="The costliest first")
    speedup: Speedup | None = Field(description="An uncompiled step's time over a compiled one's")
    results: Results
    steps: int
    steps_since_a_compile: int
    stopped: bool = Field(description="The command was stopped after these steps")


class Trial(_Model):
    cures: list[str] = Field(description="The names of all that were in force")
    kept: bool
    reason: str


class Patch(_Model):
    cures: list[str]
    proven: bool = Field(description="With the program's own backend, and against the uncompiled results")


class Summary(_Model):
    """What tracepage found in one run. A value that the log does not give is null."""

    schema_version: int
    versions: dict[str, str] = Field({}, description="Of torch, Python, CUDA and Triton, as far as logged")
    torch_release: str | None = Field(None, description="Such as 2.5: the logged one, or the oldest that fits the log")
    inputs: list[Input]
    skipped: list[Skipped] = Field([], description="Files that hold no log, and logs of other runs")
    command: Command | None = Field(None, description="The one that `tracepage run`, `measure` or `fix` ran")
    totals: Totals
    compiled: Compiled | None = None
    measured: Measured | None = Field(None, description="By `tracepage measure` or `fix`")
    trials: list[Trial] = Field([], description="Of `tracepage fix`, in order")
    patch: Patch | None = Field(None, description="What `fix.patch` holds. `with_the_patch/` is the report on its run")
    compiles: list[Compile]
    findings: list[Finding] = Field(description="Most important first, each root followed by its consequences")
    kernels: list[Kernel] = []
    profile: Profile | None = None
    xla: Xla | None = None
    dispatch: Dispatch | None = None


def schema_json() -> str:
    schema = Summary.model_json_schema()
    return json.dumps({"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}, indent=1)


if __name__ == "__main__":
    print(schema_json())
