"""The speed-up, from steps whose times are made up."""

import random

import pytest

from tracepage.measurements.speed import speed_of
from tracepage.model.journals import Journal
from tracepage.model.measurement import Agreement, Measurement, Results
from tracepage.model.probe import Process, Role, Step
from tracepage.reporting.answers import answers_of


def journal(times, *, compiling=(0,), profiled=(), pace=1e-4, peak=None, crowded=False):
    made = Journal(Process(Role.COMPILED, None, "", 0))
    for number, seconds in enumerate(times):
        made.add(Step(number, seconds, number in compiling, number in profiled, pace, peak, crowded))
    return made


def answer(speed, *, steps=20, quiet=19):
    facts = {"steps": steps, "steps_since_a_compile": quiet, "compile_seconds": 30, "was_stopped": False, "runs": 2}
    results = Results(agreement=Agreement.SAME)
    return answers_of(Measurement(coverage=None, speed=speed, results=results, obstacles=[], **facts))[1]


def test_twice_as_fast_pays_for_its_compile_after_so_many_steps():
    told = answer(speed_of(journal([0.5] * 20, peak=2 << 30), journal([30] + [0.25] * 19, peak=1 << 30)))
    assert (told.answer, told.tone) == ("Yes, 2.0 times as fast", "good")
    assert "after 120 steps" in told.details[-1] and "memory peaks" in told.details[-2]


def test_slower_is_said_plainly():
    assert answer(speed_of(journal([0.1] * 9), journal([0.3] * 9))).answer == "No, it takes 3.0 times as long"


def test_steps_that_compiled_or_were_profiled_or_came_before_the_last_compile_do_not_count():
    compiled = journal([9, 5, 5, 9, 7, 7, 1, 1, 1, None], compiling=(0, 3), profiled=(4, 5))
    speed = speed_of(journal([2] * 10), compiled)
    assert (speed.steps, speed.speedup[1]) == (3, 2)


def test_each_step_is_held_against_the_same_step():
    lengths = [1, 8, 2, 30, 4, 16, 1, 9]
    low, middle, high = speed_of(journal(lengths), journal([length / 2 for length in lengths])).speedup
    assert 1.5 < low < middle == 2 < high < 2.5


@pytest.mark.parametrize("seed", range(20))
def test_noise_is_no_difference(seed):
    noise = random.Random(seed)
    first, second = ([0.01 * noise.lognormvariate(0, 0.2) for _ in range(30)] for _ in range(2))
    assert answer(speed_of(journal(first), journal(second))).answer == "No difference"


def test_a_few_steps_that_go_both_ways_are_no_difference():
    speed = speed_of(journal([16, 13, 2, 7, 8, 7]), journal([600, 4.6, 4.9, 3.2, 5.4, 3.3]))
    assert answer(speed).answer == "No difference"


def test_a_machine_that_was_busy_in_one_run_is_no_speed_up():
    assert answer(speed_of(journal([2] * 9, pace=2e-4), journal([1] * 9))).answer == "No difference"


def test_too_few_steps_give_no_figure():
    assert answer(speed_of(journal([2] * 3), journal([1] * 3))).answer == "Not measured"


def test_threads_that_waited_for_cores_leave_the_answer_in_doubt():
    told = answer(speed_of(journal([0.087] * 9, crowded=True), journal([0.006] * 9)))
    assert (told.answer, told.tone) == ("Perhaps 14.5 times as fast", "unknown")
    assert "OMP_NUM_THREADS=1" in told.details[-1]


def test_no_difference_among_times_that_vary_widely_is_not_overstated():
    told = answer(speed_of(journal([1.2] * 9), journal([0, 1, 5, 0.9, 3, 2.6, 1, 4.6, 2])))
    assert told.answer == "No difference" and "vary so much" in told.details[-1]
