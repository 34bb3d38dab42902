"""A log that is met twice counts once: as a copy, packed, or in an earlier report."""

from collections import defaultdict

from tracepage.inputs.log import Log, blocks, head_of

_OPENING = 256
_ROOM_FOR_STAND_INS = 1.1


def copies_among(logs: list[Log]) -> set[Log]:
    """The logs that repeat another log. Where one log is the start of a longer one, the shorter is the copy."""
    if len(logs) < 2:
        return set()
    by_opening: dict[tuple[int | None, bytes], list[Log]] = defaultdict(list)
    for log in logs:
        # A torch record begins with its time and its process, which redaction leaves as they are.
        by_opening[log.rank, head_of(log.content, _OPENING).partition(b"] ")[0]].append(log)
    plain_bytes: dict[int | None, int] = defaultdict(int)
    for log in logs:
        plain_bytes[log.rank] += 0 if log.is_from_a_report else log.size

    copies = set()
    for alike in by_opening.values():
        # A report joins the logs of a rank and may be redacted, so its bytes cannot be compared.
        if not all(log.is_from_a_report for log in alike):
            reports = (log for log in alike if log.is_from_a_report)
            copies |= {log for log in reports if log.size <= _ROOM_FOR_STAND_INS * plain_bytes[log.rank]}
        originals: list[Log] = []
        for log in sorted((log for log in alike if log not in copies), key=lambda log: (-log.size, not log.named)):
            if original := next((original for original in originals if _is_the_start_of(log, original)), None):
                copies.add(log)
                original.named |= log.named
            else:
                originals.append(log)
    return copies


def _is_the_start_of(part: Log, whole: Log) -> bool:
    pairs = zip(blocks(part.content), blocks(whole.content), strict=False)
    return all(longer.startswith(block) for block, longer in pairs)
