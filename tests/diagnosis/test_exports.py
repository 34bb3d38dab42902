"""An export that raised is told once, at the line that is at fault, with a cure that an export can use."""

import re

import pytest
from scenarios import SCENARIOS, UNCURED, Diagnosed
from support import FIXTURES, content, uncured_log

import tracepage
from tracepage import build
from tracepage.options import Options

REPORTS = FIXTURES / "public-reports"
ONLY_FOR_COMPILING = re.compile(r"torch\.compile|fullgraph|backend|block\.compile")
UNDER_EXPORT = """\
Traceback (most recent call last):
  File "/home/user/project/ship.py", line 9, in <module>
    torch.export.export(model, inputs)
  File "/opt/venv/lib/python3.11/site-packages/torch/export/_trace.py", line 2041, in _export_to_aten_ir_make_fx
    gm = make_fx(
  File "/opt/venv/lib/python3.11/site-packages/torch/fx/_symbolic_trace.py", line 900, in trace
    (self.create_arg(fn(*args)),),
  File "<string>", line 1, in <lambda>
  File "{file}", line 4, in forward
    {line}
{error}
"""
OWN_FILE, LIBRARY_FILE = "/home/user/project/net.py", "/opt/venv/lib/python3.11/site-packages/timm/net.py"


@pytest.fixture
def raised(tmp_path):
    def load(error, line="y = step(x)", file=OWN_FILE):
        console = tmp_path / "console.txt"
        console.write_text(UNDER_EXPORT.format(file=file, line=line, error=error), encoding="utf-8")
        (finding,) = tracepage.load(console).findings
        return finding

    return load


def roots(*paths):
    return [finding for finding in tracepage.load(list(paths)).findings if not finding.caused_by]


@pytest.mark.parametrize("inputs", [["logs"], ["console.txt"], ["logs", "console.txt"]], ids="+".join)
@pytest.mark.parametrize(
    ("case", "file", "line"), [("export_spline_assert", "splines.py", 11), ("onnx_branch", "scenario.py", 10)]
)
def test_one_finding_at_the_line_whatever_is_given(case, file, line, inputs):
    (finding,) = roots(*(REPORTS / case / name for name in inputs))
    assert (finding.file, finding.line) == (f"/home/user/project/{file}", line)


def test_every_fix_that_torch_suggests_is_shown_as_torchs():
    (finding,) = roots(REPORTS / "export_two_dims/console.txt")
    fixes = ["tokens_length = Dim('tokens_length', max=64)", "mask_batch = tokens_batch", "mask_length = tokens_length"]
    assert f"Torch suggests: `{'`; `'.join(fixes)}`." in finding.detail


def test_a_refused_output_is_put_at_its_return():
    case = REPORTS / "export_dataclass_output"
    analysis = build.load([str(case / "logs"), str(case / "console.txt")], Options(source_root=case))
    assert analysis.findings[0].place.line == 17


def test_the_partner_is_named_from_the_log_alone(tmp_path):
    log = tmp_path / "trace.log"
    log.write_bytes(content(uncured_log("unmarked-partner.export")))
    (finding,) = roots(log)
    assert "give `mask.shape[0]` the same `Dim` as `x.shape[0]`" in finding.advice


def test_a_test_that_may_go_both_ways_keeps_both_sides_first():
    name = "data-dependent-guard"
    finding = Diagnosed(SCENARIOS / name / f"{UNCURED}.log.xz", SCENARIOS / name).finding_of(name)
    assert [cure.name for cure in finding.diagnosis.cures] == ["keep-both-sides", "check-the-condition"]


def test_an_assert_on_a_size_is_checked_and_is_no_branch(raised):
    error = "torch.fx.experimental.symbolic_shapes.GuardOnDataDependentSymNode: Could not guard on data-dependent "
    finding = raised(error + "expression u0 > 0 (unhinted: u0 > 0).", line="assert kept.shape[0] > 0")
    assert "`torch._check(kept.shape[0] > 0)`" in finding.advice
    assert "torch.cond" not in finding.advice


@pytest.mark.parametrize("file", [OWN_FILE, LIBRARY_FILE])
@pytest.mark.parametrize(
    "error",
    [
        "KeyError: 'logits'",
        "torch._dynamo.exc.Unsupported: something new",
        "torch._dynamo.exc.TorchRuntimeError: shapes differ",
        "torch._dynamo.exc.BackendCompilerFailed: backend='x' raised:",
    ],
)
def test_no_cure_is_one_that_only_compiling_can_use(raised, error, file):
    finding = raised(error, file=file)
    assert finding.advice
    assert not ONLY_FOR_COMPILING.search(finding.advice)
    assert finding.file == (OWN_FILE if file == OWN_FILE else LIBRARY_FILE)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("y = x.view(3, -1)", "size-written-out"),
        ("torch.export.export(layer, (torch.ones(4, 3),), dynamic_shapes=shapes)", "export-fixed-size"),
    ],
)
def test_the_sizes_of_the_example_are_not_taken_for_the_models(raised, line, cause):
    error = (
        "torch._dynamo.exc.UserError: Constraints violated (width)!\n"
        "  - You marked width as dynamic but your code specialized it to be a constant (3)."
    )
    assert raised(error, line=line).cause == cause
