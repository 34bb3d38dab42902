"""The words about a whole run: its headline, and what its logs cannot tell."""

from collections import defaultdict

from tracepage.model.analysis import Analysis
from tracepage.model.command import INTERRUPTED
from tracepage.model.recording import Gap
from tracepage.model.verdict import Doubt, Lack, Verdict
from tracepage.spelling import plural, which_ranks

_GAPS = {
    Gap.NO_METRICS: "This log has no metrics records, so it gives no counts, and times only where it has events.",
    Gap.BEFORE_2_6: "This torch is older than 2.6: it does not log the line of a graph break or a break inside a loop.",
    # A log of 2.5 without events looks like one of 2.4.
    Gap.BEFORE_2_5: "This torch is older than 2.6: it does not log the line of a graph break, the reason of a "
    "recompile, the recompile limit or a break inside a loop.",
    Gap.CONSOLE_ONLY: "This is console text, which cannot show that all is well. A full log adds every compile with "
    "its time, inputs and graphs, and the line that forced a size to stay the same. To record one: "
    "`tracepage run -- python train.py`, or `TORCH_TRACE=trace_dir python train.py`.",
    Gap.PROFILE_ONLY: "This is a profile alone, which has no lines of your code, graph breaks or recompiles. For "
    "those, run with `TORCH_TRACE=trace_dir` too, and give both.",
    Gap.FOREIGN_CONSOLE: "Console text beside the log tells of an error, but may be of another run, so it does not "
    "count. If it is of this run, name its file on the command line too.",
    Gap.NO_SOURCES: "None of the files that the log names is under `--source-root`, so only the lines that the "
    "log quotes are shown.",
    Gap.CODE_REDACTED: "Made with `--redact-code`: names are stand-ins, and source, graphs and code are left out.",
}


_HEADLINES = {
    Lack.NO_EXIT_CODE: "Cannot be judged: the command has not been seen to end",
    Lack.NOTHING_COMPILED: "Cannot be judged: nothing was compiled",
    Lack.EMPTY_PATHS: "Cannot be judged: a path has no log",
    Lack.CONSOLE_ONLY: "Cannot be judged: this text shows no problem, but only a part of the run",
    Lack.PROFILE_ONLY: "Run time only: a profile cannot show how compiling went",
    Lack.DISPATCH_ONLY: "Dispatcher trace: the calls of each operator",
    Lack.LAGGING_RANKS: "Still running, but not every rank keeps up",
    Lack.NOT_MEASURED: "No problems in the log, but not everything could be measured",
    Lack.STILL_RUNNING: "Still running, with no problem so far",
}
# A shell gives 128 + N after signal N. These have the same numbers on Linux and macOS.
_SIGNALS = {
    129: "SIGHUP, as when its terminal closes",
    130: "Ctrl-C",
    134: "SIGABRT, as when native code fails an assertion",
    137: "SIGKILL, as when memory runs out",
    139: "SIGSEGV, a crash in native code",
    143: "SIGTERM, as at the time limit of a job",
}


def headline(verdict: Verdict) -> str:
    counts = {"error": verdict.errors, "warning": verdict.warnings}
    problems = " and ".join(plural(count, severity) for severity, count in counts.items() if count)
    if code := next((doubt.exit_code for doubt in verdict.doubts if doubt.exit_code), None):
        ending = f"The command {'was interrupted' if code == INTERRUPTED else 'failed'} (exit code {code})"
        return f"{ending}: {problems}" if problems else ending
    if problems:
        return problems
    if verdict.losses:
        return "Cannot be judged: the logs are not whole"
    return _HEADLINES[verdict.doubts[0].lack] if verdict.doubts else "No problems found"


def doubt_in_words(doubt: Doubt) -> str:
    ranks = which_ranks(doubt.ranks)
    return {
        Lack.COMMAND_FAILED: f"the command ended with exit code {doubt.exit_code}",
        Lack.NO_EXIT_CODE: "the command is still running, or was killed before its exit code could be kept",
        Lack.DISPATCH_ONLY: "a dispatcher trace cannot show how compiling went",
        Lack.LAGGING_RANKS: f"the job has been ahead of {ranks} for over a minute, and may hang there",
        Lack.DAMAGED: f"records are cut off or damaged in {plural(doubt.files, 'log')}",
        Lack.UNREADABLE: f"{plural(doubt.files, 'file')} that should hold a log could not be read",
        Lack.MISSING_RANKS: f"there is no readable log of {ranks}",
        Lack.STOPPED_RANKS: f"the log ends early on {ranks}",
        Lack.EMPTY_PATHS: f"there is nothing at {plural(doubt.files, 'path')} that you named",
        Lack.CONSOLE_ONLY: "console text cannot show that all is well",
        Lack.PROFILE_ONLY: "a profile alone cannot show that all is well",
        Lack.NOT_MEASURED: "the compiled share or the results could not be measured",
        Lack.STILL_RUNNING: "the job is still running, and this page follows it",
        Lack.NOTHING_COMPILED: "the logs show nothing that was compiled or exported",
    }[doubt.lack]


def doubts_of(verdict: Verdict) -> list[str]:
    """The doubts as sentences, without those about the kind of input, which the headline or the gaps tell."""
    told_elsewhere = Lack.CONSOLE_ONLY, Lack.PROFILE_ONLY, Lack.DISPATCH_ONLY, Lack.NOT_MEASURED
    return [_sentences(doubt, verdict) for doubt in verdict.doubts if doubt.lack not in told_elsewhere]


def verdict_in_words(verdict: Verdict) -> str:
    """The headline and the doubts as one paragraph."""
    return " ".join([f"{headline(verdict)}.", *doubts_of(verdict)])


def _sentences(doubt: Doubt, verdict: Verdict) -> str:
    words = f"{doubt_in_words(doubt).capitalize()}."
    if doubt.exit_code in _SIGNALS:
        return f"{words} That stands for {_SIGNALS[doubt.exit_code]}."
    if doubt.exit_code and not verdict.errors:
        return f"{words} The logs cover only compiling, so the reason may be only in its output."
    return words


def scope_of(analysis: Analysis) -> str:
    if measured := analysis.measurement:
        return f"This holds for the {plural(measured.steps, 'step')} that ran, with these inputs."
    if analysis.run_time:
        return "tracepage cannot see errors or wrong results at run time."
    return "The log covers only compiling. tracepage cannot see errors, wrong results or slowness at run time in it."


def gaps_of(analysis: Analysis) -> list[str]:
    ranks_with: dict[Gap, list[int | None]] = defaultdict(list)
    for rank in analysis.ranks:
        for gap in rank.gaps:
            ranks_with[gap].append(rank.number)
    told = []
    for gap, ranks in ranks_with.items():
        numbers = [number for number in ranks if number is not None]
        is_general = len(ranks) == len(analysis.ranks) or None in ranks
        told.append(_GAPS[gap] if is_general else f"{which_ranks(numbers).capitalize()}: {_GAPS[gap]}")
    return told
