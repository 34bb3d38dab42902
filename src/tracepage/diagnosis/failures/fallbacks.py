"""What is advised where no cause has a cure."""

from tracepage.diagnosis.cause import AnyCure, Cure
from tracepage.diagnosis.failures.evidence import Failed
from tracepage.diagnosis.fallbacks import IN_A_LIBRARY, offer_as_a_last_resort
from tracepage.model.finding import AnyFinding
from tracepage.model.stack import innermost_outside_torch

_CHECK_UNCOMPILED: AnyCure = Cure(
    "check-it-uncompiled",
    "Run the program with `TORCH_COMPILE_DISABLE=1`. If it raises there too, the error is the program's own. If not, "
    "torch fails to trace this line: write it another way, or move it out of the compiled code.",
    safe=True,
)
_SEE_THE_TIMES: AnyCure = Cure(
    "see-where-the-time-went",
    "The compile was stopped before it could end. The compile's page in the report shows where the time went.",
    safe=True,
)
_RUN_IT_UNCOMPILED: AnyCure = Cure(
    "run-it-uncompiled",
    "Run the program with `TORCH_COMPILE_DISABLE=1`. If it raises there too, the error is the program's own, and that "
    "traceback has the exact line. If the program caught this error and went on, there is nothing to do.",
    safe=True,
)


def fall_back(finding: AnyFinding) -> None:
    evidence = finding.evidence
    if not isinstance(evidence, Failed):
        offer_as_a_last_resort(finding, _SEE_THE_TIMES)
    elif evidence.failure.at_run_time:
        offer_as_a_last_resort(finding, _RUN_IT_UNCOMPILED)
    elif evidence.failure.stack and finding.function:
        # Only tracing leaves a stack of the user's code. What fails later has nothing to do with one line.
        at_fault = innermost_outside_torch(evidence.failure.stack)
        offer_as_a_last_resort(finding, _CHECK_UNCOMPILED, at_fault.library if at_fault else None)


CURES = [_CHECK_UNCOMPILED, _SEE_THE_TIMES, _RUN_IT_UNCOMPILED, IN_A_LIBRARY]
