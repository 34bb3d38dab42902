"""Each threshold that the docs give, from just below it and from just on it."""

import pytest
from made_up_logs import SCRIPT, compiled, event, metrics, profile, recompiled, record, span, start

DTYPE = "tensor 'x' dtype mismatch. expected Float, actual Double"


def taking(seconds, **fields):
    return {"duration_us": round(seconds * 1e6), **fields}


def recompile(number, reason, seconds=1):
    return recompiled((0, number), f"0/0: {reason}", fields=taking(seconds))


def verdicts(findings):
    return [(finding.cause, finding.severity) for finding in findings]


@pytest.mark.parametrize(("seconds", "severity"), [(9.9, "info"), (10, "warning")])
def test_one_recompile_is_a_warning_from_ten_seconds(findings, seconds, severity):
    assert verdicts(findings(compiled((0, 0)), recompile(1, DTYPE, seconds=seconds))) == [("dtype", severity)]


@pytest.mark.parametrize(("times", "cause"), [(3, "size-one"), (4, "sizes-zero-and-one")])
def test_three_compiles_for_sizes_of_one_are_normal(findings, times, cause):
    reasons = (f"tensor 'x{number}' size mismatch at index 0. expected 4, actual 1" for number in range(times))
    [finding] = findings(compiled((0, 0)), *(recompile(number, one) for number, one in enumerate(reasons, 1)))
    assert finding.cause == cause


@pytest.mark.parametrize(("slots", "cause"), [(2, "changing-constant"), (3, "python-index")])
def test_guards_on_three_items_of_a_list_show_an_index(findings, slots, cause):
    recompiles = (recompile(slot + 1, f"L['names'][{slot}] == 'a'") for slot in range(slots))
    assert [finding.cause for finding in findings(compiled((0, 0)), *recompiles)] == [cause]


def with_a_step(name, step_seconds, seconds):
    id = (0, 0)
    step = event(name, "B", 0, id) + event(name, "E", step_seconds, id)
    whole = event("dynamo", "B", 0, id), event("dynamo", "E", seconds, id)
    return whole[0] + start(id) + step + metrics(id, fields=taking(seconds)) + whole[1]


@pytest.mark.parametrize(
    ("name", "step_seconds", "seconds", "expected"),
    [
        ("backend_compile", 4.9, 6, []),
        ("backend_compile", 5, 6, [("slow-backend", "info")]),
        ("backend_compile", 9.9, 20, []),
        ("backend_compile", 10, 20, [("slow-backend", "info")]),
        ("backend_compile", 59.9, 70, [("slow-backend", "info")]),
        ("backend_compile", 60, 70, [("slow-backend", "warning")]),
        ("compile_file", 29.9, 35, []),
        ("compile_file", 30, 35, [("slow-kernels", "info")]),
        ("autotune", 4.9, 6, []),
        ("autotune", 5, 6, [("slow-autotuning", "info")]),
    ],
)
def test_a_slow_step(findings, name, step_seconds, seconds, expected):
    assert verdicts(findings(with_a_step(name, step_seconds, seconds))) == expected


def statement(line, number):
    return f"        # File: {SCRIPT}:{line} in f, code: x = x.sin()\n        x_{number} = x.sin()"


def with_a_loop(rounds, *, others=0, operations=200, seconds=2):
    statements = [statement(2, number) for number in range(rounds)]
    statements += [statement(3 + number, rounds + number) for number in range(others)]
    graph = record("dynamo_output_graph", payload="\n\n".join(statements), id=(0, 0))
    return compiled((0, 0), graph, fields=taking(seconds, graph_op_count=operations))


@pytest.mark.parametrize(
    ("log", "severity"),
    [
        (with_a_loop(8), "info"),
        (with_a_loop(7), None),
        (with_a_loop(8, operations=199), None),
        (with_a_loop(8, others=8), "info"),
        (with_a_loop(8, others=9), None),
        (with_a_loop(8, seconds=1), "info"),
        (with_a_loop(8, seconds=0.9), None),
        (with_a_loop(10, seconds=11.1), "info"),
        (with_a_loop(10, seconds=11.2), "warning"),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else None,
)
def test_an_unrolled_loop(findings, log, severity):
    assert verdicts(findings(log)) == ([("unrolled-loop", severity)] if severity else [])


def with_blocks(blocks, seconds):
    inputs = b""
    for number in range(blocks):
        ids = {"describer_id": 0, "id": number}
        source = f"L['self']._modules['layers']._modules['{number}']._parameters['weight']"
        inputs += record("describe_tensor", ids | {"size": [4, 4], "is_parameter": True}, id=(0, 0))
        inputs += record("describe_source", ids | {"source": source}, id=(0, 0))
    return compiled((0, 0), inputs, fields=taking(seconds, graph_op_count=200))


@pytest.mark.parametrize(
    ("blocks", "seconds", "severity"), [(7, 2, None), (8, 2, "info"), (10, 33.3, "info"), (10, 33.4, "warning")]
)
def test_repeated_blocks(findings, blocks, seconds, severity):
    assert verdicts(findings(with_blocks(blocks, seconds))) == ([("repeated-blocks", severity)] if severity else [])


@pytest.mark.parametrize(
    ("guards", "microseconds", "is_slow"),
    [(1000, 1999, False), (1000, 2000, True), (999, 19_999, False), (999, 20_000, True)],
)
def test_slow_guards(findings, guards, microseconds, is_slow):
    found = findings(compiled((0, 0), fields={"guard_count": guards, "guard_latency_us": microseconds}))
    assert verdicts(found) == [("slow-guards", "info")] * is_slow


def profile_with(name, share, category="cpu_op"):
    """Of one second, in which all but the share is a compiled kernel."""

    outside = round(share * 1e6)
    events = [
        span("user_annotation", "Torch-Compiled Region: 0/0", 0, 1e6 - outside),
        span("cpu_op", "## Call CompiledFxGraph key ##", 0, 1e6 - outside),
        span("cpu_op", "graph_0_cpp_fused_sin_0", 0, 1e6 - outside),
        span(category, name, 1e6 - outside, outside),
    ]
    if category != "cpu_op":
        events.append(span("cpu_op", "aten::add", 1e6 - outside, outside))
    return profile(events)


@pytest.mark.parametrize(
    ("share", "eager", "optimizer"),
    [
        (0.09, None, None),
        (0.11, "info", "info"),
        (0.24, "info", "info"),
        (0.26, "warning", "info"),
        (0.49, "warning", "info"),
        (0.51, "warning", "warning"),
    ],
)
def test_time_outside_any_compile(findings, share, eager, optimizer):
    assert verdicts(findings(profile_with("aten::sin", share))) == ([("time-outside-compile", eager)] if eager else [])
    in_the_optimizer = findings(profile_with("Optimizer.step#Adam.step", share, "user_annotation"))
    assert verdicts(in_the_optimizer) == ([("eager-optimizer", optimizer)] if optimizer else [])
