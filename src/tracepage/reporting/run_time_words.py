"""What a profile means as a whole, and how two profiles differ."""

from tracepage.model.changes import RunChanges
from tracepage.model.kernels import KernelKind
from tracepage.model.profile import FEWEST_STEPS, Activity, RunTime
from tracepage.spelling import brief_duration, percent

KERNEL_KINDS = {
    KernelKind.TRITON: "Generated for a GPU, or your own Triton. One kernel does the work of several operators.",
    KernelKind.CPP: "Generated for the CPU. One kernel does the work of several operators.",
    KernelKind.EXTERN: "A matmul or a convolution, left to a library that is tuned for it.",
    KernelKind.FALLBACK: "An operator that Inductor generates no code for. It runs as it does uncompiled.",
    KernelKind.COLLECTIVE: "Communication with other ranks, or the wait for it.",
}
_MEANINGS = {
    Activity.GENERATED: "is in generated kernels, which is the part that compiling makes faster",
    Activity.FALLBACK: "is in operators that Inductor leaves to ATen, which run as they do uncompiled",
    Activity.COLLECTIVE: "is in collectives, or waiting for other ranks, which compiling does not shorten",
    Activity.BACKEND: "is in operators that the backend runs one by one, as it generates no kernels",
    Activity.OVERHEAD: "is in guards and wrappers, which compiling has added",
    Activity.EAGER: "is in operators that run uncompiled",
    Activity.LOADING: "goes to waiting for data",
    Activity.PYTHON: "is in Python or waiting, with no operator running",
    Activity.IDLE: "has the device idle, waiting for the host",
}
_NEARLY_ALL, _MOST = 0.95, 0.5


def meaning_of(run_time: RunTime) -> str:
    """A sentence on the largest part of the run time, and on what compiling can do for it."""
    whole = run_time.seconds or 1
    others = {part: seconds for part, seconds in run_time.parts.items() if part in _MEANINGS}
    tuned_eagerly = run_time.tuned_seconds - run_time.parts.get(Activity.EXTERN, 0)
    others[Activity.EAGER] = others.get(Activity.EAGER, 0) - tuned_eagerly
    largest = max(others, key=others.__getitem__)
    if others[largest] > run_time.tuned_seconds:
        return f"{percent(run_time.parts[largest] / whole)} of the run time {_MEANINGS[largest]}."
    share = run_time.tuned_seconds / whole
    gain = f"a speed-up of {1 / share:.1f} times at most" if 0 < share < _NEARLY_ALL else "next to nothing"
    source = "tuning the rest" if run_time.compiled_seconds else "compiling"
    return (
        f"{percent(share)} of the run time is in matmuls and other library kernels that compiling does not change, "
        f"so expect {gain} from {source}."
    )


def _outcome(changes: RunChanges) -> str:
    speedup, subject = changes.speedup, "a step" if changes.is_per_step else "the profiled work"
    span = " to ".join(map(brief_duration, changes.seconds))
    if not speedup.spread:
        return (
            f"The time of {subject} went from {span}, but there are too few steps to tell that from chance. "
            f"Profile {FEWEST_STEPS} or more on each side."
        )
    lead, (low, high) = "Compiled," if changes.was_eager else "Now", speedup.spread
    if speedup.is_beyond_chance:
        ratio = f"{speedup.ratio:.2f} times as fast ({low:.2f} to {high:.2f}, from step to step)"
        if speedup.ratio < 1:
            ratio = f"{1 / speedup.ratio:.2f} times as slow ({1 / high:.2f} to {1 / low:.2f}, from step to step)"
        return f"{lead} {subject} is {ratio}: {span}."
    why = "which is within what the steps vary by"
    if speedup.is_the_same_work and not low <= 1 <= high:
        why = "but both runs called the same kernels as often, and a busy machine alone can do that"
    elif not low <= 1 <= high:
        why = "which is too small a change to tell from chance"
    return f"{lead} {subject} is not clearly faster or slower. It went from {span}, {why}."


def run_change_in_words(changes: RunChanges) -> str:
    before, after = changes.seconds
    sentences = [_outcome(changes)]
    if changes.speedup.spread and not changes.is_per_step:
        sentences.append(
            "That holds if both profiles have the same number of steps; a profiler with a `schedule` counts them."
        )
    in_libraries = changes.tuned_seconds[0] - changes.tuned_seconds[1]
    if changes.was_eager and changes.speedup.is_beyond_chance and in_libraries / (before - after) > _MOST:
        sentences.append(
            "Most of that is in library kernels, which compiling seldom changes. Measure again on a quiet machine."
        )
    return " ".join(sentences)
