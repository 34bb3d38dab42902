"""What the log alone says of kernels, and of what stands in the way of speed."""

import json
from urllib.parse import parse_qs

import pytest
from made_up_logs import compiled, event, profile, record, rewritten, span
from reports import dead_links, page_text
from support import FIXTURES, content, logs

import tracepage
from tracepage.urls import source_page

TRAINING = FIXTURES / "profiled/training"
GRAPH = """def forward():
    # File: /m.py:4 in f, code: y = x @ w
    y: "f32[2]" = x @ w
    # File: /m.py:5 in f, code: z = y.relu()
    z: "f32[2]" = y.relu()
"""
POST_GRAD = """def forward():
    # File: /m.py:3 in f, code: x = x.cuda()
    device_put: "f32[2]" = torch.ops.prims.device_put.default(arg0_1, device(type='cuda'))
    # File: /m.py:4 in f, code: y = x @ w
    mm: "f32[2]" = torch.ops.aten.mm.default(device_put, arg1_1)
"""
GPU_CODE = """# AOT ID: ['0_inference']
# Topologically Sorted Source Nodes: [z], Original ATen: [aten.relu]
triton_poi_fused_relu_0 = async_compile.triton('triton_poi_fused_relu_0', '''
def triton_poi_fused_relu_0(in_out_ptr0):
''')
def call(args):
        buf0.copy_(arg0_1, False)
        # Topologically Sorted Source Nodes: [y], Original ATen: [aten.mm]
        extern_kernels.mm(buf0, arg1_1, out=buf1)
        # Topologically Sorted Source Nodes: [z], Original ATen: [aten.relu]
        triton_poi_fused_relu_0.run(buf1, 2, stream=stream0)
"""


def log_of(variant):
    return next((TRAINING / variant).glob("*.log.gz"))


@pytest.mark.parametrize("variant", ["cold", "warm"])
def test_forward_and_backward_with_their_lines_on_a_cache_hit_too(variant):
    kernels = tracepage.load(log_of(variant)).kernels
    assert [(kernel.name, kernel.kind, kernel.backward, kernel.lines) for kernel in kernels] == [
        ("extern_kernels.addmm", "extern", False, [15]),
        ("cpp_fused_silu_0", "cpp", False, [16]),
        ("extern_kernels.addmm", "extern", False, [17]),
        ("extern_kernels.mm", "extern", True, [17]),
        ("extern_kernels.mm", "extern", True, [17]),
        ("cpp_fused_silu_backward_sum_0", "cpp", True, [16, 17]),
        ("extern_kernels.mm", "extern", True, [15]),
        ("cpp_fused_sum_1", "cpp", True, [15]),
    ]
    assert {(kernel.compile, kernel.file, kernel.calls, kernel.seconds) for kernel in kernels} == {
        ("0/0", "/home/user/project/program.py", None, None)
    }


@pytest.mark.parametrize("log", [logs("provenance")[0], *FIXTURES.glob("profiled/provenance/slow/*.log.gz")])
def test_the_lines_that_are_worked_out_are_among_those_that_provenance_records(load, log):
    text = content(log)
    exact = load(text).kernels
    inferred = load(rewritten(text, lambda text: text.replace("postToCppCode", "unused"))).kernels
    assert any(kernel.kind == "cpp" for kernel in exact)
    for recorded, worked_out in zip(exact, inferred, strict=True):
        assert worked_out.lines and set(worked_out.lines) <= set(recorded.lines), recorded.name


def test_each_kernel_leads_to_its_line_of_the_output_code(out):
    run = tracepage.report(log_of("warm"), out)
    for kernel in run.kernels:
        cited = parse_qs(kernel.page.partition("#")[2])
        assert kernel.name in (out / cited["file"][0]).read_text().split("\n")[int(cited["line"][0]) - 1]
    for page in ("kernels.html", run.compiles[0].page, source_page(run.kernels[0].file)):
        assert "cpp_fused_silu_0" in page_text(out / page)
    assert "tensorboard_trace_handler" in page_text(out / "index.html") and dead_links(out) == []


def test_collectives():
    kernels = tracepage.load(FIXTURES / "profiled/ranks/job").kernels
    assert [kernel.kind for kernel in kernels] == 2 * ["extern", "cpp", "collective", "collective", "cpp"]


def gpu_log():
    parts = {"dynamo_output_graph": GRAPH, "inductor_post_grad_graph": POST_GRAD, "inductor_output_code": GPU_CODE}
    return compiled((0, 0), *(record(kind, payload=text, id=(0, 0)) for kind, text in parts.items()))


def test_triton_kernels_and_a_copy_to_the_device(load):
    run = load(gpu_log())
    assert [(kernel.kind, kernel.lines) for kernel in run.kernels] == [("extern", [4]), ("triton", [5])]
    assert [(one.cause, one.severity, one.line) for one in run.findings] == [("device-copy", "info", 3)]


def test_a_replayed_cuda_graph_is_timed_on_the_device(write):
    events = [
        span("kernel", "ampere_sgemm_128x64_nn", 100, 600, link=5),
        span("kernel", "triton_poi_fused_relu_0", 700, 300, link=5),
        span("cpu_op", "Torch-Compiled Region: 0/0", 0, 50),
        span("cpu_op", "## Call CompiledFxGraph None ##", 10, 30),
        span("cuda_runtime", "cudaGraphLaunch", 20, 10, link=5),
    ]
    run = tracepage.load([write(gpu_log()), write(profile(events))])
    assert (run.compiles[0].calls, run.compiles[0].run_seconds, run.profile.seconds) == (1, 0.0009, 0.001)
    assert [(one.kind, one.seconds) for one in run.kernels] == [
        ("extern", None),
        ("triton", 0.0003),
        ("extern", 0.0006),
    ]


@pytest.mark.parametrize(("microseconds", "causes"), [(700, []), (9000, []), (30_000, ["slow-guards"])])
def test_slow_guards(load, microseconds, causes):
    assert [one.cause for one in load(compiled((0, 0), fields={"guard_latency_us": microseconds})).findings] == causes


def test_autotunings_choices(load, out):
    run = tracepage.report(FIXTURES / "profiled/tuning/slow", out)
    assert "autotuning-in-vain" in [finding.cause for finding in run.findings]
    assert "The library's own" in page_text(out / "kernels.html")
    stats = json.dumps(
        {"num_choices": 9, "best_kernel": "triton_mm_4", "best_time": 0.1, "best_kernel_desc": "x" * 400}
    )
    chosen = rewritten(
        event("mm_template_autotuning", "B", 0, (0, 0)) + event("mm_template_autotuning", "E", 1, (0, 0)),
        lambda text: text.replace('"args": {\n', f'"args": {{"autotune_choices_stats": {json.dumps(stats)},\n'),
    )
    assert [finding.cause for finding in load(compiled((0, 0), chosen)).findings] == ["autotuning-chose"]


@pytest.mark.parametrize("level", ["redact", "redact_code"])
def test_evidence_without_fields_can_be_redacted(write, out, level):
    assert [one.cause for one in tracepage.report(write(gpu_log()), out, **{level: True}).findings] == ["device-copy"]
