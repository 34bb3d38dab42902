"""The logs that the benchmarks run on, all made from the fixtures."""

import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from grow import grow
from made_up_logs import artifact, compiled, event, metrics, record, start
from measured import files_of
from support import FIXTURES, XLA, content, logs

GROWN = {
    "mixed": ("hf_train", "hf_generate", "inductor_train", "recompiles", "graph_breaks", "specialization"),
    "inductor": ("cache_near_miss", "inductor_train", "provenance", "secrets"),
    "graphs": ("llama12_train",),
}


def grown(folder: Path, name: str, megabytes: int = 100) -> Path:
    target = folder / f"{name}-{megabytes}.log"
    paths = [log for scenario in GROWN[name] for log in logs(scenario)]
    return target if target.exists() else grow(target, megabytes, paths)


def written(target: Path, pieces: Iterator[bytes]) -> Path:
    with target.open("wb") as file:
        file.writelines(pieces)
    return target


def job(folder: Path, ranks: int) -> Path:
    """Ranks of 0.5 MB, of which one recompiles."""
    (folder := folder / f"ranks-{ranks}").mkdir(exist_ok=True)
    usual, odd = (content(log) for log in logs("ddp_diverge")[:2])
    for rank in range(ranks):
        data = re.sub(rb'"rank": \d+', b'"rank": %d' % rank, odd if rank == 171 else usual)
        (folder / f"dedicated_log_torch_trace_rank_{rank}_x.log").write_bytes(data)
    return folder


def compiles(count: int) -> Iterator[bytes]:
    for frame in range(count):
        graph = record("dynamo_output_graph", payload=f"# File: /m.py:{frame} in f, code: x", id=(frame, 0))
        yield compiled((frame, 0), graph, function=f"f{frame}", line=frame + 1)


def recompiles(count: int) -> Iterator[bytes]:
    yield compiled((0, 0))
    for number in range(1, count):
        reasons = [f"0/{old}: self.step == {old}" for old in range(number - 1, max(number - 9, -1), -1)]
        yield artifact("recompile_reasons", json.dumps(reasons), id=(0, number)) + compiled((0, number))


def stack_depth(depth: int) -> Iterator[bytes]:
    yield record("str", ["/m.py", 0])
    for frame in range(100):
        stack = [{"line": level + 1, "name": f"level{level}", "filename": 0} for level in range(depth + frame)]
        yield record("dynamo_start", {"stack": stack}, id=(frame, 0)) + metrics((frame, 0), line=frame + 1)


def cache_keys(count: int) -> Iterator[bytes]:
    settings = [f"[h{number}] inductor_config[option{number}]: 1" for number in range(600)]
    for number in range(count):
        key = {"key": f"k{number}", "components": [f"[g{number}] gm: graph {number}", *settings]}
        yield compiled((0, 0), artifact("fx_graph_cache_miss", json.dumps(key), id=(0, 0)))


def cache_bypasses(count: int) -> Iterator[bytes]:
    for frame in range(count):
        reason = json.dumps({"cache_bypass_reason": "Unsupported call"})
        yield compiled((frame, 0), artifact("fx_graph_cache_bypass", reason, id=(frame, 0)), function=f"f{frame}")


def kernels(count: int) -> Iterator[bytes]:
    """In one graph, with a matmul before each."""
    graph, definitions, calls = ["def forward():"], [], []
    for n in range(count):
        graph.append(f"    # File: /m.py:{n + 1} in f, code: x = (x @ w).sin()")
        graph += [f"    mm_{n} = torch.ops.aten.mm.default(x, w)", f"    sin_{n} = torch.ops.aten.sin.default(mm_{n})"]
        definitions.append(f"cpp_fused_sin_{n} = async_compile.cpp_pybinding([], '''\n''')")
        calls += ["    extern_kernels.mm(x, w, out=x)", f"    cpp_fused_sin_{n}(x)"]
    post_grad = record("inductor_post_grad_graph", payload="\n".join(graph), id=(0, 0))
    code = record("inductor_output_code", payload="\n".join(["", *definitions, *calls]), id=(0, 0))
    yield compiled((0, 0), post_grad, code)


def console_messages(count: int) -> Iterator[bytes]:
    for n in range(count):
        prefix = f"V0101 10:00:00.000000 7 torch/_dynamo/guards.py:1] [{n // 8}/{n % 8 + 1}] [__recompiles] "
        lines = f"Recompiling function f{n // 8} in /m.py:{n // 8 + 1}", f"    - {n // 8}/{n % 8}: mode == '{n}'"
        yield "".join(f"{prefix}{line}\n" for line in lines).encode() + b"step %d\n" % n


def profile(steps: int) -> Iterator[bytes]:
    """The recorded steps of a training run, again and again: about 13 KB each."""
    recorded = json.loads(content(FIXTURES / "profiled/training/warm/profile.json.gz"))
    events = [event for event in recorded["traceEvents"] if event["ph"] == "X" and event["cat"] != "Trace"]
    span = max(event["ts"] + event["dur"] for event in events) - min(event["ts"] for event in events)
    yield b'{"schemaVersion": 1, "traceEvents": [{"ph": "M"}'
    for replay in range(steps // 6):
        yield "".join(",\n" + json.dumps(event | {"ts": event["ts"] + replay * span}) for event in events).encode()
    yield b"]}"


def probe_steps(steps: int) -> Iterator[bytes]:
    """The runs of a healthy program, of which one step comes again and again."""
    for run in re.split(rb'(?=\{"tracepage_probe")', files_of("healthy")["probe.jsonl"])[1:]:
        opening, *recorded = re.split(rb'(?=\{"record":"begun")', run)
        yield opening
        for number in range(steps):
            yield re.sub(rb'("step"|"number"):3\b', rb"\g<1>:%d" % number, recorded[3])


GROWTH: dict[str, tuple[Callable[[int], Iterator[bytes]], int]] = {
    "compiles": (compiles, 1000),
    "recompiles of one function": (recompiles, 1000),
    "stack depth": (stack_depth, 200),
    "cache keys": (cache_keys, 300),
    "cache bypasses": (cache_bypasses, 1000),
    "kernels": (kernels, 1000),
    "console messages": (console_messages, 1000),
    "steps of a profile": (profile, 600),
    "steps that the probe saw": (probe_steps, 1000),
}


def long_artifact() -> Iterator[bytes]:
    """Two of them, which differ in the middle and at the end."""

    def graph(changed: int) -> str:
        lines = [f'    add_{n}: "f32[4]" = torch.ops.aten.add.Tensor(add_{n - 1}, 1)' for n in range(1, 100_001)]
        lines[changed] = lines[changed].replace("aten.add", "aten.mul")
        return "\n".join(lines)

    for number, changed in enumerate((-1, 50_000)):
        yield compiled((0, number), record("dynamo_output_graph", payload=graph(changed), id=(0, number)))


def long_graph() -> Iterator[bytes]:
    lines = ['    def forward(self, v0: "f32[4]"):']
    for n in range(1, 5001):
        lines.append(f"        # File: /m.py:{n % 50} in f{n % 50 // 10}, code: x")
        lines.append(f'        v{n}: "f32[4]" = torch.ops.aten.add.Tensor(v{n - 1}, v{n // 2})')
    yield compiled((0, 0), record("dynamo_output_graph", payload="\n".join(lines), id=(0, 0)))


def many_spans() -> Iterator[bytes]:
    for frame in range(100):
        id, time = (frame, 0), frame * 10
        yield event("dynamo", "B", time, id) + start(id)
        for step in range(999):
            yield event("step", "B", time + step / 100, id) + event("step", "E", time + step / 100 + 0.009, id)
        yield metrics(id) + event("dynamo", "E", time + 10, id)


def console_text(filler: bytes, megabytes: int = 100) -> Iterator[bytes]:
    """A program's own output, with a message of torch's in each megabyte and an error at the end."""
    for message in console_messages(megabytes):
        yield filler * (1_000_000 // len(filler)) + b"\n" + message
    yield (FIXTURES / "public-reports/missing_fake/console.txt").read_bytes()


_STEP = b"step 1200 | loss 0.4312 | lr 3.0e-04 | batch torch.Size([8, 512]) | 10234 tokens/s\n"
CONSOLE_FILLERS = {
    "plain output": _STEP,
    "blank lines": b"\n",
    "progress bars": b"\r 12%|\x1b[32m##        \x1b[0m| 6/50 [00:01<00:09,  4.5it/s]",
    "long lines": b"0.125, " * 100_000 + b"\n",
    "other `TORCH_LOGS`": b"V0101 10:00:00.000000 7 torch/_inductor/graph.py:1] [0/0] [__output_code]     x = y + 1\n",
}


def console_of_ranks(megabytes: int = 100) -> Iterator[bytes]:
    for piece in console_text(_STEP, megabytes // 4):
        yield b"".join(b"[rank%d]:%b" % (rank, line) for line in piece.splitlines(keepends=True) for rank in range(4))


def other_format(source: str, megabytes: int = 100) -> Iterator[bytes]:
    """Every replay has graph hashes of its own, and a line of output of its own."""
    data = (XLA / source).read_bytes()
    for replay in range(megabytes * 1_000_000 // len(data) + 1):
        yield re.sub(rb"(?<=Graph Hash: )\w{8}", b"%08x" % replay, data) + b"step %d\n" % replay


OTHER_FORMATS = {
    "xla-debug": "loop-hlo-meta/console.txt",
    "xla-graphs": "loop-hlo-plain/graphs.hlo.0",
    "dispatch": "dispatch/console.txt",
}
