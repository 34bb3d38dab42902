"""Profiles, against the clock: the parts add up to it, each kernel is of its kind, and chance is no speed-up."""

import json
import random
from collections import Counter

import pytest
from made_up_logs import compiled, profile, record, span
from reports import dead_links, page_text
from support import FIXTURES, analysis_of, content

import tracepage
from tracepage.formats.profile.nesting import Nesting, TooDeep
from tracepage.model.profile import Activity

PROGRAMS = FIXTURES / "profiled"
NCCL = "ncclDevKernel_AllReduce_Sum_f32_RING_LL(ncclDevKernelArgsStorage<4096ul>)"
SORT = "void at::native::radixSortKVInPlace<-2, -1, 32, 32, float, long, unsigned int>(at::cuda::detail::TensorInfo)"
GEMM = "ampere_sgemm_128x64_nn"


def steps(*calls, lengths=(1000,) * 5, inside=("Torch-Compiled Region: 0/0", "## Call CompiledFxGraph None ##")):
    """Each call is an operator, or None for the replay of a CUDA graph, and then its kernel, start and length."""
    events, now = [], 0
    for length in lengths:
        events.append(span("user_annotation", f"ProfilerStep#{now}", now, length))
        events += (span("cpu_op", name, now + depth, 90 - 2 * depth) for depth, name in enumerate(inside))
        for position, (operator, kernel, start, duration) in enumerate(calls):
            link, at = len(events), now + 10 + 10 * position
            events += [span("cpu_op", operator, at, 8)] if operator else []
            events.append(span("cuda_runtime", "cudaLaunchKernel" if operator else "cudaGraphLaunch", at + 1, 4, link))
            events.append(span("kernel", kernel, now + start, duration, link))
        now += length
    return profile(events)


def on_a_cpu(lengths, kernel="graph_0_cpp_fused_sin_0"):
    events, now = [], 0
    for length in lengths:
        names = (f"ProfilerStep#{now}", "Torch-Compiled Region: 0/0", "## Call CompiledFxGraph key ##", kernel)
        events += (span("cpu_op", name, now + depth, length - 2 * depth) for depth, name in enumerate(names))
        now += length
    return profile(events)


def shares(path):
    run_time = analysis_of([path]).run_time
    return {part: round(seconds / run_time.seconds, 2) for part, seconds in run_time.parts.items()}


@pytest.mark.parametrize("seed", range(25))
def test_each_microsecond_of_overlapping_streams_is_in_one_part(write, seed):
    choose = random.Random(seed)
    kinds = {
        ("aten::mm", GEMM): Activity.EXTERN,
        ("triton_poi_fused_add_0", "triton_poi_fused_add_0"): Activity.GENERATED,
        ("aten::sort", SORT): Activity.FALLBACK,
        ("mine::sync", NCCL): Activity.COLLECTIVE,
    }
    calls = [
        (*choose.choice(list(kinds)), start, choose.randrange(1, 300)) for start in choose.sample(range(100, 700), 7)
    ]
    ticks = Counter()
    for tick in range(1000):
        running = sorted(
            (start, kinds[op, kernel]) for op, kernel, start, length in calls if start <= tick < start + length
        )
        working = [part for _, part in running if part is not Activity.COLLECTIVE]
        ticks[working[0] if working else Activity.COLLECTIVE if running else Activity.IDLE] += 1
    parts = Counter(analysis_of([write(steps(*calls, lengths=[1000]))]).run_time.parts)
    parts[Activity.IDLE] += parts.pop(Activity.OVERHEAD, 0)
    assert {part: round(seconds * 1e6) for part, seconds in parts.items()} == ticks


def test_threads_that_overlap_take_no_longer_than_the_clock(load):
    events = [span("cpu_op", "aten::mm", 0, 1000, thread=1), span("cpu_op", "aten::sin", 200, 800, thread=2)]
    assert load(profile(events)).profile.seconds == pytest.approx(0.001)


@pytest.mark.parametrize(
    "file", sorted(PROGRAMS.glob("*/*/profile*.json.gz")), ids=lambda file: "/".join(file.parts[-3:])
)
def test_the_parts_of_a_recording_fit_into_the_profilers_own_time(file):
    [whole] = (event for event in json.loads(content(file))["traceEvents"] if event.get("cat") == "Trace")
    run_time = analysis_of([file]).run_time
    assert 0 < run_time.seconds + run_time.compiling_seconds <= whole["dur"] / 1e6


@pytest.mark.parametrize(
    ("operator", "kernel", "part", "causes"),
    [
        ("vllm::all_reduce", NCCL, Activity.COLLECTIVE, []),
        ("triton_poi_fused__scaled_dot_product_attention_5", "triton_", Activity.GENERATED, []),
        ("triton_poi_fused_convert_element_type_1", "triton_", Activity.GENERATED, []),
        ("_attention_forward_0", "_attention_forward", Activity.GENERATED, []),
        ("prims::convert_element_type", "void convert<float>()", Activity.FALLBACK, ["slow-fallback"]),
        (None, GEMM, Activity.EXTERN, []),
        (None, "void cutlass::Kernel2<cutlass_80_tensorop_s1688gemm>(Params)", Activity.EXTERN, []),
        (None, "void pytorch_flash::flash_fwd_kernel<Traits>(Params)", Activity.EXTERN, []),
        (None, "_attention_forward", Activity.GENERATED, []),
        (None, NCCL, Activity.COLLECTIVE, []),
        (None, SORT, Activity.FALLBACK, ["slow-sort"]),
        (None, "void at::native::(anonymous namespace)::indexSelect<float>(int)", Activity.FALLBACK, ["slow-fallback"]),
    ],
)
def test_a_kernel_is_of_its_kind(write, out, operator, kernel, part, causes):
    file = write(steps((operator, kernel, 100, 900)))
    run = tracepage.report(file, out)
    assert shares(file)[part] == 0.9 and [finding.cause for finding in run.findings] == causes
    assert [(one.calls, one.seconds) for one in run.kernels] == [(5, pytest.approx(0.0045))] and dead_links(out) == []


@pytest.mark.parametrize("operator", ["_norm_0", None])
def test_a_triton_kernel_of_the_users_is_the_one_in_the_log(write, operator):
    code = "\n_norm_0 = async_compile.triton('_norm', '''\n''')\ndef call(args):\n    _norm_0.run(x)\n"
    log = compiled((0, 0), record("inductor_output_code", payload=code, id=(0, 0)))
    [kernel] = tracepage.load([write(log), write(steps((operator, "_norm", 100, 900)))]).kernels
    assert (kernel.name, kernel.kind, kernel.compile, kernel.calls) == ("_norm_0", "triton", "0/0", 5)


@pytest.mark.parametrize(("kernel", "part"), [("triton_poi_fused_add_0", Activity.GENERATED), (SORT, Activity.EAGER)])
def test_a_replay_outside_a_compile_is_compiled_code_if_its_kernels_are(write, kernel, part):
    assert shares(write(steps((None, kernel, 100, 900), inside=()))) == {part: 0.9, Activity.IDLE: 0.1}


def test_a_short_replay_is_not_told_to_use_cuda_graphs(load):
    copy = ("aten::_foreach_copy_", "void at::native::multi_tensor_apply_kernel<Copy>()", 20, 30)
    [finding] = load(steps(copy, (None, "triton_poi_fused_add_0", 60, 10), lengths=[100] * 30)).findings
    assert finding.cause == "launch-bound" and "in use already" in finding.advice


@pytest.mark.parametrize(
    ("optimizer", "operator", "severity", "words"),
    [
        ("AdamW", "aten::_foreach_add_", "warning", "`fused=True`"),
        ("RMSprop", "aten::_foreach_add_", "warning", "`@torch.compile`"),
        ("AdamW", "aten::_fused_adamw_", "info", "would gain little"),
    ],
)
def test_an_optimizer_gets_the_cure_that_it_lacks(load, optimizer, operator, severity, words):
    events = [
        span("cpu_op", "Torch-Compiled Region: 0/0", 0, 100),
        span("user_annotation", f"Optimizer.step#{optimizer}.step", 100, 900),
        span("cpu_op", operator, 101, 890),
    ]
    [finding] = load(profile(events)).findings
    assert finding.severity == severity and words in finding.advice


@pytest.mark.parametrize("variant", ["inside", "outside"])
def test_waiting_for_a_slow_rank_is_time_in_collectives(variant):
    """Rank 1 sleeps for a tenth of a second in each step."""
    analysis = analysis_of([PROGRAMS / "waiting" / variant])
    waiting = analysis.ranks[0].run_time
    assert waiting.parts[Activity.COLLECTIVE] > 0.8 * waiting.seconds > 0.2
    assert [finding.diagnosis.cause for finding in analysis.findings] == ["python-between-operators"]
    assert "of the run time of rank 1 goes" in tracepage.load(PROGRAMS / "waiting" / variant).findings[0].title


def test_a_jobs_card_has_the_share_of_its_bar(write, out):
    for rank, python in enumerate((600, 900)):
        events = [
            span("cpu_op", "Torch-Compiled Region: 0/0", 0, 1),
            span("cpu_op", "aten::sin", python + 1, 999 - python),
        ]
        folder = write(profile(events, distributedInfo={"rank": rank}), name=f"job/profile_{rank}.json").parent
    tracepage.report(folder, out)
    text = page_text(out / "index.html")
    assert "75% of the run time is in Python" in text and "75% of the run time goes to Python" in text


@pytest.mark.parametrize(("variant", "line"), [("first", None), ("stacks", 14)])
def test_time_in_python_is_at_the_users_function_or_nowhere(variant, line):
    [finding] = tracepage.load(PROGRAMS / "tokenizing" / variant).findings
    assert (finding.cause, finding.line) == ("python-between-operators", line)


def speedup(cli, out, before, after):
    printed = cli("diff", before, after, "-o", out, "--overwrite")[1]
    found = json.loads((out / "diff.json").read_bytes())["run_time"]["speedup"]
    assert ("times as" in printed) == found["beyond_chance"]
    return found


def test_two_runs_of_one_program_show_no_speedup(cli, out):
    for pair in (("tokenizing/first", "tokenizing/second"), ("training/cold", "training/warm")):
        assert not speedup(cli, out, *(PROGRAMS / name for name in pair))["beyond_chance"]


@pytest.mark.parametrize(
    ("after", "kernel", "shows"),
    [
        ([980, 1010, 1040, 970, 1000], "graph_0_cpp_fused_sin_0", False),
        ([980, 1010, 1040, 970, 1000], "graph_0_cpp_fused_cos_0", True),
        ([700, 1500, 1000, 800, 1000], "graph_0_cpp_fused_cos_0", False),
        ([490, 505, 520, 485, 500], "graph_0_cpp_fused_sin_0", True),
        ([490, 505], "graph_0_cpp_fused_cos_0", False),
    ],
)
def test_a_speedup_lies_beyond_the_steps_and_the_machine(cli, write, out, after, kernel, shows):
    before = write(on_a_cpu([1450, 1550, 1500, 1480, 1520]))
    assert speedup(cli, out, before, write(on_a_cpu(after, kernel)))["beyond_chance"] is shows


def test_overlap_is_a_gain_with_a_spread(cli, write, out):
    reduce = ("_c10d_functional::all_reduce_", NCCL, 50, 900)
    in_turn = steps(reduce, ("aten::mm", GEMM, 950, 900), lengths=[1900, 2000, 2100])
    overlapped = steps(reduce, ("aten::mm", GEMM, 60, 900), lengths=[1000] * 3)
    found = speedup(cli, out, write(in_turn), write(overlapped))
    assert found == pytest.approx({"ratio": 2, "low": 1.9, "high": 2.1, "beyond_chance": True})


def test_json_that_nests_without_end_is_refused(cli, write):
    deep = profile([span("cpu_op", "aten::sin", 0, 1)])[:-2] + b", " + b"[" * 20_000 + b"]" * 20_000 + b"]}"
    code, printed = cli("check", write(deep))
    assert code == 1 and "nested more deeply" in printed


@pytest.mark.parametrize("size", [1, 2, 3, 7, 4096])
def test_brackets_in_strings_are_no_nesting(size):
    def check(text):
        nesting = Nesting()
        for start in range(0, len(text), size):
            nesting.check(text[start : start + size])

    strings = json.dumps(["\\", '"' + "[" * 300, "", '\\"' + "]" * 300]).encode()
    check(strings)
    with pytest.raises(TooDeep):
        check(b"[" * 150 + strings + b"," + b"[" * 150)
