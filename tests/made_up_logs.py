"""Writes logs and profiles in torch's formats, and reads and changes real ones."""

import hashlib
import itertools
import json
import re

from tracepage.model.pickled import zstd as zstd

SCRIPT = "/home/user/project/scenario.py"


def record(kind, metadata=None, payload=None, id=None, pid=7, time="1225 10:00:00.000000", **extra):
    """One record as torch frames it. `id` is (frame, number) or (frame, number, attempt)."""
    envelope = {kind: {} if metadata is None else metadata, **extra}
    if id:
        envelope |= dict(zip(("frame_id", "frame_compile_id", "attempt"), (*id, 0), strict=False))
    body = ""
    if payload is not None:
        envelope["has_payload"] = hashlib.md5(payload.encode()).hexdigest()
        body = "\t" + payload.replace("\n", "\n\t") + "\n"
    return f"V{time} {pid} torch/_dynamo/utils.py:1] {json.dumps(envelope)}\n{body}".encode()


def artifact(name, payload, encoding="string", **rest):
    return record("artifact", {"name": name, "encoding": encoding}, payload, **rest)


def event(name, phase, seconds, id=None, **rest):
    logged = {"name": name, "ts": 1.7e15 + seconds * 1e6, "args": {"compile_id": "{}/{}".format(*id) if id else "None"}}
    return record(
        "chromium_event", payload=json.dumps(logged | {"ph": phase, "tid": 0, "pid": 0}, indent=0), id=id, **rest
    )


def start(id, function="f", line=1, **rest):
    stack = [{"line": line, "name": function, "filename": 0}]
    return record("str", [SCRIPT, 0], **rest) + record("dynamo_start", {"stack": stack}, id=id, **rest)


def metrics(id, function="f", line=1, fields=None, **rest):
    logged = {"co_name": function, "co_filename": SCRIPT, "co_firstlineno": line, "graph_op_count": 1}
    return record("compilation_metrics", logged | {"duration_us": 1_000_000} | (fields or {}), id=id, **rest)


def compiled(id, *inside, function="f", line=1, fields=None, **rest):
    return start(id, function, line, **rest) + b"".join(inside) + metrics(id, function, line, fields, **rest)


def recompiled(id, *reasons, **rest):
    """Each reason is as torch gives it, with the id of the compile whose guard failed."""
    where = {name: rest[name] for name in ("rank", "pid") if name in rest}
    return artifact("recompile_reasons", json.dumps(reasons), id=id, **where) + compiled(id, **rest)


def span(category, name, start, length, link=None, thread=1):
    """One event of a profile. Times are in microseconds, and `link` ties a launch to its kernel."""
    args = {} if link is None else {"correlation": link}
    return {"ph": "X", "cat": category, "name": name, "ts": start, "dur": length, "pid": 7, "tid": thread, "args": args}


def profile(events, **fields):
    return json.dumps({"schemaVersion": 1, **fields, "traceEvents": events}).encode()


def interleaved(texts):
    """The records of several logs, taking turns."""
    records = [re.split(rb"(?m)^(?=V\d{4} )", text) for text in texts]
    return b"".join(itertools.chain(*itertools.zip_longest(*records, fillvalue=b"")))


def in_another_checkout(text):
    """For `rewritten`: the program is in another folder, and all its lines are 40 further down."""
    lines = r'((?:scenario\.py(?::|\\?", line )|"line": |_at_|lineno": ))(\d+)'
    return re.sub(lines, lambda found: f"{found[1]}{int(found[2]) + 40}", text).replace("user/project", "ci/build")


def records_of(data):
    """Prefix, envelope and payload, by a reading that shares no code with the product's."""
    for text in re.split(r"\n(?!\t)", data.decode().removesuffix("\n")):
        head, has_payload, payload = text.partition("\n\t")
        prefix, _, envelope = head.partition("] {")
        yield prefix, json.loads("{" + envelope), payload.replace("\n\t", "\n") if has_payload else None


def rewritten(data, change):
    """The log with `change` applied to all its text, and its hashes made right again."""
    out = []
    for prefix, envelope, payload in records_of(data):
        envelope = json.loads(change(json.dumps(envelope)))
        body = ""
        if payload is not None:
            payload = change(payload)
            envelope["has_payload"] = hashlib.md5(payload.encode()).hexdigest()
            body = "\t" + payload.replace("\n", "\n\t") + "\n"
        out.append(f"{change(prefix)}] {json.dumps(envelope)}\n{body}")
    return "".join(out).encode()
