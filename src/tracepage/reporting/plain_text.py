"""A run as `print` and a failed assertion show it."""

from textwrap import indent

from tracepage.model.stack import classify
from tracepage.model.verdict import Verdict
from tracepage.reporting.data_files.summary_model import Finding, Summary
from tracepage.reporting.headline import doubts_of, headline
from tracepage.spelling import plural

_MOST_IN_BRIEF = 5


def _roots(run: Summary) -> list[Finding]:
    return [finding for finding in run.findings if not finding.caused_by]


def in_brief(run: Summary, verdict: Verdict) -> str:
    """One line. pytest keeps only its two ends, so the gravest finding comes first and the verdict last."""
    roots = _roots(run)
    parts = [
        f"{classify(finding.file)[1]}:{finding.line}: {finding.title}" if finding.file else finding.title
        for finding in roots[:_MOST_IN_BRIEF]
    ]
    if more := len(roots[_MOST_IN_BRIEF:]):
        parts.append(plural(more, "more finding"))
    return "; ".join([*parts, f"{headline(verdict)} ({plural(len(run.compiles), 'compile')})"])


def in_full(run: Summary, verdict: Verdict) -> str:
    paragraphs = [" ".join([f"{headline(verdict)} ({plural(len(run.compiles), 'compile')}).", *doubts_of(verdict)])]
    for root in _roots(run):
        lines = [f"{root.file}:{root.line}  {root.source or ''}".rstrip()] if root.file else []
        lines += [root.detail, f"What to do: {root.advice}"]
        consequences = (finding for finding in run.findings if finding.caused_by == root.fingerprint)
        lines += [f"{'Likewise' if one.cause == root.cause else 'Led to'}: {one.title}" for one in consequences]
        paragraphs.append(f"{root.severity}: {root.title}\n" + indent("\n".join(filter(None, lines)), "  "))
    return "\n\n".join(paragraphs)
