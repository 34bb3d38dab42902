"""Terminal text, as people bring it."""

import re

import pytest
from reports import dead_links, page_text
from support import FIXTURES, console_text

import tracepage
from tracepage.formats.torch_console.messages import excerpt, messages_in

CASES = FIXTURES / "public-reports"
# Torch printed nothing of these.
SILENT = {"hf_repeated_blocks", "unrolled_loop", "ranks_branch"}
# Only the graph shows the custom operator, and only `TORCH_LOGS=dynamic` that the size was fixed.
LACKS_THE_EVIDENCE = {"symint_schema": "size-stays-fixed"}
NAMES = sorted(case.name for case in CASES.iterdir() if case.name not in SILENT)
# A default export logs no error, so the text has more than the log.
UNLOGGED = {"export_dataclass_output", "export_spline_assert", "export_two_dims", "onnx_branch"}
# Nor is an error at run time logged.
UNLOGGED |= {"adaptive_weight", "encoder_after_conv"}
LOGGED = [name for name in NAMES if name not in UNLOGGED]


def each_line(change):
    return lambda text: "\n".join(map(change, text.split("\n")))


MANGLINGS = {
    "no indentation": each_line(lambda line: re.sub(r"^(.*?\] (?:\[__\w+\] )?)?\s*", r"\1", line, count=1)),
    "fenced": lambda text: f"It fails with:\n\n```python\n{text}```\nAny ideas?\n",
    "rank": each_line(lambda line: f"[rank0]:{line}" if re.match(r"[VIWE]\d{4} ", line) else f"[rank0]: {line}"),
    "timestamps": each_line(lambda line: f"2026-12-25T10:00:01.123Z {line}"),
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "progress": lambda text: re.sub(
        r"(?m)^(?=V\d{4}.*(?:Recompiling|Graph break in))", "loss 0.3\n 5%|#  | 5/99\r 6%|#  | 6/99", text
    ),
    "trimmed": each_line(lambda line: re.sub(r"^V\d{4} \S+ \d+ \S+\] (?:\[[\d/_]+\] )?\[__\w+\] ?", "", line)),
}


def gist(run):
    return [(finding.kind, finding.cause, finding.line) for finding in run.findings if not finding.caused_by][:1]


# Text has no stacks of compiles, so it cannot show that a function is compiled apart because of a break.
@pytest.mark.parametrize("name", [name for name in LOGGED if name != "unet_widths"])
def test_the_same_cause_and_cure_as_the_log(name):
    printed, logged = (tracepage.load(CASES / name / part) for part in ("console.txt", "logs"))
    assert printed.findings[0].cause == LACKS_THE_EVIDENCE.get(name, logged.findings[0].cause)
    # Only a log has the names of the modules that could be compiled instead.
    advice = logged.findings[0].advice.partition("\nOr: the layers trace cleanly")[0]
    assert name in LACKS_THE_EVIDENCE or printed.findings[0].advice == advice
    assert printed.findings[0].severity == logged.findings[0].severity
    assert (printed.inputs[0].format, printed.totals.compile_seconds, printed.findings[0].seconds) == (
        "torch-console",
        None,
        None,
    )
    assert sum(one.severity != "info" and not one.caused_by for one in printed.findings) <= 1


@pytest.mark.parametrize("mangling", MANGLINGS)
@pytest.mark.parametrize("name", NAMES)
def test_as_people_bring_it(load, name, mangling):
    assert gist(load(MANGLINGS[mangling](console_text(name)).encode())) == gist(load(console_text(name).encode()))


@pytest.mark.parametrize("name", LOGGED)
def test_beside_its_log_nothing_counts_twice(name):
    alone, both = (
        tracepage.load(CASES / name / "logs"),
        tracepage.load([CASES / name / "logs", CASES / name / "console.txt"]),
    )
    assert (both.totals, both.findings) == (alone.totals, alone.findings)


@pytest.mark.parametrize("name", ["layer_index", "library_logging", "missing_fake", "export_range_guard"])
def test_cut_anywhere_it_gives_a_report_or_a_message(cli, write, out, name):
    text = console_text(name).encode()
    for position in range(0, len(text), len(text) // 12):
        for part in (text[position:], text[:position]):
            code, printed = cli("check", write(part))
            assert code == 1 and "No problems found" not in printed
    assert cli(write(text), "-o", out)[0] == 0
    assert dead_links(out) == [] and "TORCH_TRACE=" in page_text(out / "index.html")


def test_only_the_end_of_a_traceback(load):
    text = console_text("missing_fake")
    assert gist(load(text[text.rindex("torch._dynamo.exc.") :].encode())) == [("failure", "missing-fake-kernel", 21)]


def test_only_the_warning_on_the_limit(load):
    warning = "".join(line for line in console_text("layer_index").splitlines(keepends=True) if line.startswith("W"))
    findings = load(warning.encode()).findings
    assert [(finding.cause, finding.severity) for finding in findings] == [
        ("python-index", "warning"),
        ("recompile-limit", "warning"),
    ]


@pytest.mark.parametrize(("name", "cause"), [("batch_one", "export-example-of-one"), ("range_guard", "export-range")])
def test_it_adds_the_exception_of_a_default_export(write, name, cause):
    folder = FIXTURES / "non-strict-exports" / name
    [finding] = tracepage.load([folder / "logs", folder / "console.txt"]).findings
    assert (finding.cause, finding.severity) == (cause, "error")
    # Text that merely lies beside the log of a later run is not held against it.
    [log] = (folder / "fixed").iterdir()
    write((folder / "console.txt").read_bytes(), name="dir/slurm-1.out")
    assert tracepage.load(write(log.read_bytes(), name="dir/log").parent).findings == []


OLD = "[2023-11-21 19:02:13,073] "
GLOG = "W0101 10:00:00.000000 7 torch/_dynamo/convert_frame.py:1] "
FRAME = '  File "/home/user/a.py", line 5, in f\n    print(x)\n'


def prefixed(prefix, text):
    return "".join(f"{prefix}{line}\n" for line in text.splitlines())


@pytest.mark.parametrize(
    ("text", "found"),
    [
        (
            f"{OLD}torch._dynamo.guards.__recompiles: [DEBUG] ('Recompiling function f in /home/user/a.py:3', "
            "\"triggered by the following guard failure: tensor 'L['x']' dtype mismatch. "
            'expected Float, actual Half")\n',
            ("recompile", "dtype", 3),
        ),
        (
            prefixed(
                f"{OLD}torch._dynamo.guards.__recompiles: [DEBUG] ",
                "Recompiling function f in /home/user/a.py:3\n    triggered by the following guard failure(s):\n"
                "    - L['mode'] == 'a'",
            ),
            ("recompile", "changing-constant", 3),
        ),
        (
            prefixed(
                f"{OLD}[0/0] torch._dynamo.symbolic_convert.__graph_breaks: [DEBUG] ",
                f"Graph break: builtin: print [<class 'str'>] False from user code at:\n{FRAME}",
            ),
            ("graph-break", "print", 5),
        ),
        (
            prefixed(
                f"{GLOG}[0/0] [__graph_breaks] ",
                f"Graph break: from user code at:\n{FRAME}Traceback (most recent call last):\n"
                '  File "/site-packages/torch/_dynamo/exc.py", line 2, in unimplemented\n    raise Unsupported(msg)\n'
                "torch._dynamo.exc.Unsupported: builtin: print [<class 'str'>] False",
            ),
            ("graph-break", "print", 5),
        ),
        (
            prefixed(
                GLOG,
                "WON'T CONVERT f /home/user/a.py line 3 \ndue to: \nTraceback (most recent call last):\n"
                f"{FRAME}torch._inductor.exc.InductorError: InvalidCxxCompiler: No working C++ compiler\n",
            ),
            ("failure", "no-cpp-compiler", 3),
        ),
        (
            prefixed(
                f"{GLOG}[0/0] [__cudagraphs] ",
                f"skipping cudagraphs due to mutated inputs (1 instances). Found from : \n{FRAME}",
            ),
            ("cudagraph-skip", "cudagraph-mutated-input", 5),
        ),
        (
            prefixed(
                f"I{GLOG[1:]}[0/1] ",
                "create_symbol s0 = 6 for L['x'].size()[0] [2, int_oo] y = x  # a.py:4 in f (torch/a.py:1 in b)\n"
                "eval Eq(s0, 6) [guard added] for row in x:  # a.py:5 in f (torch/a.py:1 in b), for more info",
            ),
            ("specialization", "specialized-once", 5),
        ),
    ],
)
def test_other_versions_and_messages(load, text, found):
    assert gist(load(text.encode())) == [found]


def test_each_rank_of_a_console_is_its_own(load):
    text = console_text("many_values")
    [finding] = load((prefixed("[rank0]:", text) + prefixed("[rank1]:", text)).encode()).findings
    assert (finding.cause, finding.ranks) == ("changing-constant", [0, 1])


def test_a_traceback_that_has_nothing_to_do_with_compiling_is_no_log(cli, write):
    assert cli(write(f"Traceback (most recent call last):\n{FRAME}KeyError: 'x'\n".encode()))[0] == 1


@pytest.mark.parametrize(
    "module",
    [
        "HloModule jit_f, entry_computation_layout={(f32[2]{0})->f32[2]{0}}\n\nENTRY %main (p: f32[2]) -> f32[2] {\n"
        "  %p = f32[2]{0} parameter(0)\n  ROOT %n = f32[2]{0} negate(f32[2]{0} %p)\n}\n",
        "module @jit_f {\n  func.func @main(%arg0: tensor<2xf32>) -> tensor<2xf32> {\n"
        "    %0 = stablehlo.negate %arg0 : tensor<2xf32>\n    return %0 : tensor<2xf32>\n  }\n}\n",
    ],
)
def test_a_bare_xla_module_is_a_graph(write, out, module):
    [graph] = tracepage.report(write(module.encode()), out).xla.graphs
    assert graph.instructions and dead_links(out) == []


TORCH = "/opt/venv/lib/python3.11/site-packages/torch"
NO_TRITON = "backend='inductor' raised:\nRuntimeError: Cannot find a working triton installation.\n"
IN_A_NOTEBOOK = f"""BackendCompilerFailed                     Traceback (most recent call last)
Cell In[4], line 2
      1 fast = torch.compile(model)
----> 2 fast(batch)

File {TORCH}/_dynamo/convert_frame.py:750, in OutputGraph.call(self, gm)
    749 try:
--> 750     return compiler(gm)
    (...)

BackendCompilerFailed: {NO_TRITON}"""
OVERWRITTEN = "Error: accessing tensor output of CUDAGraphs that has been overwritten by a subsequent run.\n"
SKIP = "skipping cudagraphs due to cpu device (arg1_1)\n"
CUT_TRACEBACK = (
    f'Traceback (most recent call last):\n{FRAME}  File "{TORCH}/_dynamo/convert_frame.py", line 9, in run\n'
)
LIMIT = "torch._dynamo hit config.recompile_limit (8)\n"
OF_THE_LIMIT = "   function: 'f' (/home/user/a.py:3)\n   last reason: 0/7: mode == 'a'\n"
RECOMPILING = "Recompiling function f in /home/user/a.py:3\ntriggered by the following guard failure(s):\n"
RESIZED = "- 0/{}: tensor 'w' size mismatch at index 0. expected {}, actual 9"


@pytest.mark.parametrize(
    ("text", "causes"),
    [
        (IN_A_NOTEBOOK, ["no-triton"]),
        (IN_A_NOTEBOOK.rpartition("\n\n")[2], ["no-triton"]),
        (NO_TRITON, ["no-triton"]),
        (f"Data-dependent branching\n  Explanation: no.\n\nfrom user code:\n{FRAME}", ["branch-on-tensor"]),
        (OVERWRITTEN, ["cudagraph-output-overwritten"]),
        (
            f"{SKIP}Traceback (most recent call last):\n{FRAME}RuntimeError: {OVERWRITTEN}",
            ["cudagraph-output-overwritten", "cudagraph-cpu-tensor"],
        ),
        (f" 12%|##   | 6/50 [00:01<00:09,  4.5it/s]{SKIP}", ["cudagraph-cpu-tensor"]),
        (f"2026-01-02 03:04:05 {SKIP}", ["cudagraph-cpu-tensor"]),
        (CUT_TRACEBACK, ["traceback-cut"]),
        (prefixed(GLOG, f"{FRAME}torch._dynamo.exc.BackendCompilerFailed: {NO_TRITON}"), ["no-triton"]),
        (f"{GLOG}[0/8] {LIMIT}{OF_THE_LIMIT}", ["changing-constant", "recompile-limit"]),
        (prefixed(f"{GLOG}[0/8] ", OF_THE_LIMIT), ["changing-constant", "recompile-limit"]),
        (LIMIT, ["recompile-limit"]),
        (RECOMPILING + "\n".join(RESIZED.format(entry, entry + 2) for entry in range(5)), ["size-stays-fixed"]),
        (
            RECOMPILING + "\n".join(f"{RESIZED.format(n, n + 2)}. Guard failed on a parameter" for n in range(2)),
            ["static-parameters"],
        ),
        (
            prefixed(
                GLOG.replace("convert_frame", "variables/tensor"),
                f"Graph break: from user code at:\n{FRAME.replace('print(x)', 'y = x.item()')}",
            ),
            ["scalar-read"],
        ),
        (
            3 * "('Recompiling function f in /home/user/a.py', \"guard failure: L['mode'] == 'a'\")\n",
            ["changing-constant"],
        ),
    ],
)
def test_a_part_of_a_message_is_still_a_problem_with_its_cause(load, text, causes):
    findings = load(text.encode()).findings
    assert [finding.cause for finding in findings] == causes
    assert all(finding.severity != "info" and "0 times" not in finding.title for finding in findings)


def test_a_notebook_gives_the_line_of_the_cell(load):
    assert gist(load(IN_A_NOTEBOOK.encode())) == [("failure", "no-triton", 2)]


def test_a_symbol_is_never_offered_as_code(load):
    error = "GuardOnDataDependentSymNode: Could not guard on data-dependent expression Eq(32*u0, 0) (unhinted: u0)"
    [finding] = load(f"{error}\n\nfrom user code:\n{FRAME}".encode()).findings
    assert finding.cause == "data-dependent-guard" and "u0" not in finding.advice


@pytest.mark.parametrize("message", [SKIP, f"Traceback (most recent call last):\n{FRAME}RuntimeError: {OVERWRITTEN}"])
def test_an_excerpt_leaves_out_the_programs_own_output(message):
    assert excerpt(messages_in([f"password one\n{message}password two\n".encode()])) == message


def limit_warning(reason):
    lines = (
        "torch._dynamo hit config.recompile_limit (8)",
        "   function: 'f' (/app/train.py:3)",
        f"   last reason: 0/7: {reason}",
    )
    prefix = "W1225 10:00:00.000000 7 torch/_dynamo/convert_frame.py:1] [0/8] "
    return "".join(f"{prefix}{line}\n" for line in lines).encode()


@pytest.mark.parametrize(
    ("reason", "cause"),
    [("n == 7", "changing-number"), ("tensor 'x' size mismatch at index 0. expected 8, actual 9", "size-stays-fixed")],
)
def test_what_reached_the_limit_did_not_become_dynamic(cli, write, load, out, reason, cause):
    root = load(limit_warning(reason)).findings[0]
    assert (root.cause, root.severity) == (cause, "warning")
    assert cli(write(limit_warning(reason)), "-o", out)[0] == 0
    assert dead_links(out) == []


def test_an_error_of_pythons_logging_is_no_failure(load):
    logging_error = b"""--- Logging error ---
Traceback (most recent call last):
  File "/usr/lib/python3.11/logging/__init__.py", line 1113, in emit
    stream.write(msg + self.terminator)
ValueError: I/O operation on closed file.
Call stack:
  File "/env/site-packages/torch/_dynamo/convert_frame.py", line 900, in _compile
    log.info("done")
Message: 'done'
Arguments: ()
"""
    assert load(logging_error, limit_warning("n == 7")).findings == load(limit_warning("n == 7")).findings
