"""What the probe costs: the time that it adds to a timed step, and the memory of its digests. It needs torch."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import median

from tracepage.model.probe import Role, Step
from tracepage.trials.plans import first_plan, plan_for
from tracepage.trials.runner import Runner
from tracepage.trials.runs import runs_of

STEPS = 300
TURN = 10
WARM_UP = 20
WORKLOADS = ("A tiny model and a wait of 10 ms", "Training four layers of 256")
PROGRAM = f"""
import json, os, time, torch
from torch import nn

# A machine's speed changes from second to second, so the two processes take turns on one core.
own, other = (os.open(os.environ[name], os.O_RDWR) for name in ("OWN_TURN", "OTHER_TURN"))
os.sched_setaffinity(0, {{0}})

def train(width, wait):
    model = nn.Sequential(*(layer for _ in range(4) for layer in (nn.Linear(width, width), nn.GELU())))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.001)
    model, x, times = torch.compile(model, backend="aot_eager", dynamic=False), torch.randn(width * 3 // 4, width), []
    for _ in range({STEPS // TURN}):
        os.read(own, 1)
        for _ in range({TURN}):
            start = time.perf_counter()
            optimizer.zero_grad()
            model(x).sum().backward()
            optimizer.step()
            end = time.perf_counter() + wait
            while time.perf_counter() < end:
                pass
            times.append(time.perf_counter() - start)
        os.write(other, b".")
    return model, times

kept = [train(8, 0.01), train(256, 0)]
print(json.dumps([seconds for _, times in kept for seconds in times]))
"""
DIGEST = """
import resource, sys, torch
from tracepage.probe.digests import digest

tensor = torch.ones(int(sys.argv[1]) * 250, 1000).T
before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
digest("output", "tensor", [tensor])
print((resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1000)
"""
COMMAND = [sys.executable, "-c", PROGRAM]


def one_round() -> dict[Role, tuple[list[float], list[float]]]:
    """The times of the steps by the program's own clock without the probe, and as the probe gives them."""
    with tempfile.TemporaryDirectory() as folder:
        first, second = (os.path.join(folder, name) for name in ("first", "second"))
        for pipe in (first, second):
            os.mkfifo(pipe)
        # Both stay open here, so a turn is not lost before the other process has started.
        pipes = [os.open(pipe, os.O_RDWR) for pipe in (first, second)]
        os.write(pipes[0], b".")
        runner, runs, plain = Runner(COMMAND, Path(folder), {"OWN_TURN": second, "OTHER_TURN": first}), [], {}
        for role in (Role.UNCOMPILED, Role.COMPILED):
            variables = {"OWN_TURN": first, "OTHER_TURN": second}
            variables |= {"TORCHDYNAMO_DISABLE": "1"} if role is Role.UNCOMPILED else {}
            with subprocess.Popen(COMMAND, env=os.environ | variables, stdout=subprocess.PIPE) as without_the_probe:
                runs.append(runner.run(plan_for(role, runs_of(runs)) if runs else first_plan(3 * STEPS)))
                plain[role] = json.load(without_the_probe.stdout)
        return {role: (plain[role], [step.seconds for step in runs_of(runs).all(role, Step)]) for role in plain}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    os.environ["OMP_NUM_THREADS"] = "1"
    turns = defaultdict(list)
    for _ in range(parser.parse_args().rounds):
        for role, sides in one_round().items():
            for number, workload in enumerate(WORKLOADS):
                for start in range(number * STEPS + WARM_UP, (number + 1) * STEPS, TURN):
                    # A turn's last step holds the wait for the next, and the probe numbers one step less from the
                    # second model on.
                    turns[workload, role].append([median(times[start + 1 : start + TURN - 2]) for times in sides])
    print("| Step | Run | Without the probe | Added |\n|---|---|---|---|")
    for (workload, role), pairs in turns.items():
        added = median(probed / plain - 1 for plain, probed in pairs)
        print(f"| {workload} | {role} | {median(plain for plain, _ in pairs) * 1000:.1f} ms | {added:.1%} |")
    print("\n| A tensor of | Its digest takes |\n|---|---|")
    for megabytes in (10, 100, 1000):
        taken = float(subprocess.check_output([sys.executable, "-c", DIGEST, str(megabytes)]))
        print(f"| {megabytes:,} MB | {taken:.0f} MB |")


if __name__ == "__main__":
    main()
