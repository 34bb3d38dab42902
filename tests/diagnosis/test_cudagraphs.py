"""CUDA graphs that are cut into pieces or recorded again, from a log and from each wording of the terminal."""

import pytest
from made_up_logs import compiled, event, record, rewritten
from support import FIXTURES, content

import tracepage

LOG = next((FIXTURES / "gpu/cut-on-the-cpu").iterdir())
AT_FAULT = 24
FRAME = '  File "/home/u/train.py", line 9, in f\n    y = x.cpu() + 1\n'
UP_TO_2_10 = (
    f"cudagraph partition due to non gpu ops. Found from : \n {FRAME}\n"
    f"cudagraph partition due to DeviceCopy ops. Found from : \n {FRAME}\n"
    "cudagraph partition into 3 partitions\n"
)
FROM_2_11 = (
    "Created 3 graph partitions: 2 cudagraphable, 1 non-cudagraphable\n"
    "  Partition 0: 2 nodes, cudagraphable, inputs=2, outputs=4\n"
    "  Partition 1: 2 nodes, non-cudagraphable, inputs=1, outputs=1\n"
    f"    op2: reason=DeviceCopy ops, ir=DeviceCopy, fx=prims.device_put.default(add, cpu)\n{FRAME}"
    f"    op3: reason=cpu ops, ir=ComputedBuffer, fx=aten.add.Tensor(device_put, 1)\n{FRAME}"
    "  Partition 2: 1 nodes, cudagraphable, inputs=2, outputs=1\n"
)


def logged(text):
    prefix = "V1230 10:00:00.000000 7 torch/_inductor/scheduler.py:60] [0/0] [__cudagraphs] "
    return "".join(prefix + line for line in text.splitlines(keepends=True))


@pytest.fixture
def findings_of(tmp_path):
    def load(*texts):
        for number, text in enumerate(texts):
            (tmp_path / f"{number}.log").write_bytes(text.encode() if isinstance(text, str) else text)
        return [one for one in tracepage.load(sorted(tmp_path.iterdir())).findings if one.kind == "cudagraph-skip"]

    return load


@pytest.mark.parametrize("form", [str, logged])
@pytest.mark.parametrize("text", [UP_TO_2_10, FROM_2_11], ids=["2.9", "2.11"])
def test_the_terminal_gives_the_pieces_the_cause_and_the_line(findings_of, form, text):
    (finding,) = findings_of(form(text))
    assert (finding.cause, finding.severity, finding.line) == ("cudagraph-cpu-tensor", "warning", 9)
    assert "cut into 3 pieces" in finding.title


@pytest.mark.parametrize(
    ("reason", "cause", "severity"),
    [
        ("cpu ops, ir=AssertScalar", "cudagraph-value-from-data", "warning"),
        ("Conditional ops, ir=Conditional", "cudagraph-branch", "warning"),
        ("CUDAGraph-unsafe custom ops, ir=FallbackKernel", "cudagraph-operator", "warning"),
        ("dynamic shape ops, ir=ComputedBuffer", "cudagraph-dynamic-shapes", "warning"),
        ("custom partition op: lib::attention, ir=FallbackKernel", "cudagraph-cut-on-purpose", "info"),
    ],
)
def test_each_reason_for_a_cut(findings_of, reason, cause, severity):
    (finding,) = findings_of(logged(f"{FROM_2_11.splitlines()[0]}\n    op0: reason={reason}\n"))
    assert (finding.cause, finding.severity) == (cause, severity)


def test_a_graph_in_one_piece_is_no_finding(findings_of):
    assert findings_of(logged("Created 1 graph partitions: 1 cudagraphable, 0 non-cudagraphable\n")) == []


def test_the_generated_code_gives_the_pieces_the_operator_and_the_line(findings_of):
    (finding,) = findings_of(content(LOG))
    assert (finding.cause, finding.severity, finding.line) == ("cudagraph-operator", "warning", AT_FAULT)
    assert "cut into 3 pieces" in finding.title
    assert "torch.ops.demo.double" in finding.detail


def test_a_cut_that_both_show_is_one_finding(findings_of):
    text = "cudagraph partition due to CUDAGraph-unsafe custom ops\ncudagraph partition into 3 partitions\n"
    assert [finding.line for finding in findings_of(content(LOG), text)] == [AT_FAULT]


@pytest.mark.parametrize(
    ("statement", "cause"),
    [("buf1.copy_(buf0, False)", "cudagraph-cpu-tensor"), ("u0 = buf0.item()", "cudagraph-value-from-data")],
)
def test_work_between_the_pieces_that_is_no_kernel(findings_of, statement, cause):
    call = "buf1 = torch.ops.demo.double.default(buf0)"
    (finding,) = findings_of(rewritten(content(LOG), lambda text: text.replace(call, statement)))
    assert finding.cause == cause


@pytest.mark.parametrize(("times", "causes"), [(8, []), (9, ["cudagraph-recorded-often"])])
def test_the_log_counts_the_recordings(findings_of, times, causes):
    spans = [event("CUDAGraphNode.record", phase, at, id=(0, 0)) for at in range(times) for phase in "BE"]
    log = compiled((0, 0), record("inductor_output_code", payload="pass", id=(0, 0))) + b"".join(spans)
    assert [finding.cause for finding in findings_of(log)] == causes


@pytest.mark.parametrize(("times", "severity"), [(1, "info"), (9, "warning")])
def test_recording_again_is_a_problem_only_when_it_goes_on(findings_of, times, severity):
    line = "[0/0] Re-recording function=f, mode=INFERENCE, reason=static input data pointer changed.\n"
    (finding,) = findings_of(logged(line * times))
    assert (finding.cause, finding.severity, finding.count) == ("cudagraph-moving-input", severity, times)
