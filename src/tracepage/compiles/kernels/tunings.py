"""What autotuning chose."""

import orjson

from tracepage.model.compile import Compile
from tracepage.model.kernels import Tuning
from tracepage.model.recording import Recording


def tunings_in(recording: Recording) -> list[Tuning]:
    tunings = []
    for owner in recording.owners():
        for span in owner.spans:
            if not (logged := (span.args or {}).get("autotune_choices_stats")):
                continue
            try:
                stats = orjson.loads(logged)
                tuning = Tuning(
                    compile=owner.key if isinstance(owner, Compile) else None,
                    operator=span.name.removesuffix("_template_autotuning"),
                    choices=int(stats["num_choices"]),
                    winner=str(stats["best_kernel"]),
                    milliseconds=float(stats["best_time"]),
                    settings=str(stats.get("best_kernel_desc", "")),
                )
            except (KeyError, TypeError, ValueError):
                continue
            tunings.append(tuning)
    return tunings
