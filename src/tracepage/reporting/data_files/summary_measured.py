"""The fields of `summary.json` that `measure` and `fix` fill."""

from tracepage.diagnosis.tried import reason_of
from tracepage.model.measurement import Measurement, Speed, Uncompiled
from tracepage.model.stack import user_frame
from tracepage.model.trials import Fix
from tracepage.reporting.answers import answers_of
from tracepage.reporting.data_files.json_stream import JsonObject

_DIGITS = 4


def _part_entry(part: Uncompiled) -> JsonObject:
    return {
        "name": part.name,
        "share": round(part.share, _DIGITS),
        "reason": part.reason.value,
        "file": part.place.file if part.place else None,
        "line": part.place.line if part.place else None,
    }


def _speedup_entry(speed: Speed) -> JsonObject:
    low, median, high = (round(ratio, _DIGITS) for ratio in speed.speedup)
    return {"median": median, "low": low, "high": high}


def _results_entry(measured: Measurement) -> JsonObject:
    results, answer = measured.results, answers_of(measured)[-1]
    place = user_frame(results.stack)
    return {
        "verdict": results.agreement.value,
        "stage": None if results.stage is None else results.stage.value,
        "step": results.first.step + 1 if results.first else None,
        "file": place.file if place else None,
        "line": place.line if place else None,
        "reason": " ".join(answer.details),
    }


def measured_entry(measured: Measurement) -> JsonObject:
    coverage = measured.coverage
    return {
        "compiled_share": round(coverage.share, _DIGITS) if coverage else None,
        "uncompiled": list(map(_part_entry, coverage.uncompiled)) if coverage else [],
        "speedup": _speedup_entry(measured.speed) if measured.speed else None,
        "results": _results_entry(measured),
        "steps": measured.steps,
        "steps_since_a_compile": measured.steps_since_a_compile,
        "stopped": measured.was_stopped,
    }


def trial_entries(fix: Fix | None) -> list[JsonObject]:
    trials = fix.trials if fix else ()
    return [{"cures": list(one.cures), "kept": one.is_kept, "reason": reason_of(one)} for one in trials]


def patch_entry(fix: Fix | None) -> JsonObject | None:
    return {"cures": list(fix.cures), "proven": fix.is_proven} if fix and fix.cures else None
