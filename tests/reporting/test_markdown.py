"""What is pasted into an issue is whole, and text from a log stays text."""

import re

import pytest
from made_up_logs import compiled
from support import FIXTURES, analysis_of, logs

from tracepage.reporting.markdown import markdown
from tracepage.spelling import duration


@pytest.mark.parametrize(
    "message",
    [
        "ask @octocat about #12",
        "``@octocat`` <b>x</b>",
        "\\`@octocat\\` *x*",
        "` @octocat",
        "![x](https://example.org/a.png) [y](z)",
    ],
)
def test_nothing_outside_code_is_live(write, message):
    copied = markdown(analysis_of([write(compiled((0, 0), fields={"fail_type": "E", "fail_reason": message}))]))
    findings = copied[copied.index("- **error**") + len("- **error**") :]
    outside = re.sub(r"\\.|(?<!`)`[^`\n]+`(?!`)|\*\*(?:Phases|Of that|Slowest functions):\*\*", "", findings)
    assert not re.search(r"[@#`<\[*]|://", outside), outside


def test_it_has_the_recompiles_time_and_the_places():
    analysis = analysis_of(logs("recompiles"))
    copied = markdown(analysis)
    assert f"{duration(analysis.timing.recompiles)} in recompiles" in copied
    assert re.search(r"\*\*Slowest functions:\*\* `[\w.]+` \(scenario\.py:\d+\) ", copied)
    items = [line for line in copied.split("\n") if line.startswith("- **")]
    assert items and all(" (scenario.py:" in item for item in items)


def test_a_finding_has_the_cost_that_the_terminal_gives(cli):
    run = FIXTURES / "profiled/breaks/stacks"
    costs = re.findall(r"[\d.]+ ms of run time", cli(run)[1])
    assert costs and [cost for cost in costs if cost not in markdown(analysis_of([run]))] == []
