"""Runs tracepage beside tlparse, and prints the tables of docs/performance.md."""

import argparse
import statistics
import tempfile
from collections.abc import Iterator
from pathlib import Path

import chromium
import measure
import serial
import workloads
from measure import TLPARSE, TRACEPAGE
from playwright.sync_api import Browser, sync_playwright
from support import log_text

Rows = Iterator[tuple[object, ...]]


class Benchmarks:
    """Each method gives one table, its heading first."""

    def __init__(self, folder: Path, browser: Browser, rounds: int, logs: list[Path]) -> None:
        self.folder, self.browser, self.rounds, self.logs = folder, browser, rounds, logs
        self.out = folder / "out"

    def _built(self, path: Path, *flags: str) -> float:
        return measure.seconds([[*TRACEPAGE, str(path), *flags]], self.out, 1)[0].wall

    def _logs(self) -> list[Path]:
        return self.logs or [workloads.grown(self.folder, name) for name in workloads.GROWN]

    def _slowest(self) -> str:
        return "{:.2f} s ({})".format(*measure.slowest_page(self.browser, self.out))

    def speed(self) -> Rows:
        yield "Log", "tracepage", "tlparse", "`tlparse -p`", "Times as fast", "Against `-p`"
        for log in self._logs():
            commands = [[*TRACEPAGE, str(log)], [*TLPARSE, str(log)], [*TLPARSE, "-p", str(log)]]
            ours, *theirs = measure.seconds(commands, self.out, self.rounds)
            yield log.stem, ours, *theirs, *(f"{taken.wall / ours.wall:.2f}" for taken in theirs)

    def findings(self) -> Rows:
        yield "Log", "The findings are in the terminal", "`tlparse -p` has ended", "Share of its time"
        for log in self._logs():
            ours, theirs = [], []
            for _ in range(self.rounds):
                ours.append(measure.seconds_to_the_findings([*TRACEPAGE, str(log)], self.out))
                theirs.append(measure.seconds([[*TLPARSE, "-p", str(log)]], self.out, 1)[0].wall)
            own, other = statistics.median(ours), statistics.median(theirs)
            yield log.stem, f"{own:.2f} s", f"{other:.2f} s", f"{own / other:.2f}"

    def space(self) -> Rows:
        yield "Log", "Memory", "tlparse's", "On disk", "tlparse's", "With `-p`", "Slowest page"
        for log in self._logs():
            memory, disk = [], []
            for command in ([*TLPARSE, "-p"], TLPARSE, TRACEPAGE):
                memory.insert(0, measure.megabytes([*command, str(log)], self.out))
                disk.insert(0, measure.megabytes_on_disk(self.out))
            yield log.stem, *(f"{size:.0f} MB" for size in (*memory[:2], *disk)), self._slowest()

    def cores(self) -> Rows:
        yield "Log", "On one core", "Serial", "At best on 8 cores", "On 64"
        for log in self._logs():
            runs = [serial.measured(log, self.out) for _ in range(self.rounds)]
            one, alone, eight, many = map(statistics.median, zip(*runs, strict=True))
            yield log.stem, f"{one:.2f} s", f"{alone:.2f} s, {alone / one:.0%}", f"{eight:.2f} s", f"{many:.2f} s"

    def commands(self) -> Rows:
        yield "Command", "Time", "Against the report"
        log = str(self._logs()[0])
        commands = {"The report": [log], "`check`": ["check", log], "`--redact`": [log, "--redact"]}
        times = measure.seconds([[*TRACEPAGE, *words] for words in commands.values()], self.out, self.rounds)
        for name, taken in zip(commands, times, strict=True):
            yield name, taken, f"{taken.wall / times[0].wall:.2f}"

    def size(self) -> Rows:
        yield "Work", "Time", "Memory"
        small = workloads.written(self.folder / "small.log", iter([log_text("recompiles", "2.5.1")]))
        again = [*TRACEPAGE, str(small)]
        first = ["sh", "-c", f'TMPDIR=$(mktemp -d -p {self.folder}) exec "$@"', "sh", *again]
        quick = {"`--help`": [*TRACEPAGE, "--help"], "A log of 0.2 MB": again, "The same, first run": first}
        for name, taken in zip(quick, measure.seconds([*quick.values()], self.out, 3 * self.rounds), strict=True):
            yield name, taken, ""
        commands = [[*TRACEPAGE, str(workloads.grown(self.folder, "mixed", size))] for size in (100, 1000)]
        times = measure.seconds(commands, self.out, min(self.rounds, 3))
        for name, command, taken in zip(("mixed, 100 MB", "mixed, 1 GB"), commands, times, strict=True):
            yield name, taken, f"{measure.megabytes(command, self.out):.0f} MB"

    def growth(self) -> Rows:
        yield "What grows", "Count", "Time", "At 10 times", "Slowest page then"
        for name, (make, count) in workloads.GROWTH.items():
            times = [self._built(workloads.written(self.folder / "growth.log", make(n))) for n in (count, 10 * count)]
            yield name, f"{count:,}", *(f"{seconds:.2f} s" for seconds in times), self._slowest()

    def ranks(self) -> Rows:
        yield "Ranks of 0.5 MB", "tracepage", "`tlparse --all-ranks-html`", "Memory", "Front page"
        for count, rounds in ((256, min(self.rounds, 3)), (1024, 1)):
            job = str(workloads.job(self.folder, count))
            ours, theirs = measure.seconds([[*TRACEPAGE, job], [*TLPARSE, "--all-ranks-html", job]], self.out, rounds)
            memory = measure.megabytes([*TRACEPAGE, job], self.out)
            front = measure.load_seconds(self.browser, (self.out / "index.html").as_uri())
            yield f"{count:,}", ours, theirs, f"{memory:.0f} MB", f"{front:.2f} s"

    def formats(self) -> Rows:
        yield "100 MB of", "Time", "Memory", "Slowest page"
        for name, source in workloads.OTHER_FORMATS.items():
            log = workloads.written(self.folder / "format.log", workloads.other_format(source))
            yield (
                name,
                f"{self._built(log):.1f} s",
                f"{measure.megabytes([*TRACEPAGE, str(log)], self.out):.0f} MB",
                self._slowest(),
            )

    def console(self) -> Rows:
        yield "Console text of", "Size", "Time", "MB a CPU second", "Memory"
        texts = {name: workloads.console_text(filler) for name, filler in workloads.CONSOLE_FILLERS.items()}
        texts["four ranks, line by line"] = workloads.console_of_ranks()
        for name, text in texts.items():
            log = workloads.written(self.folder / "console.txt", text)
            command, size = [*TRACEPAGE, str(log)], log.stat().st_size / 1e6
            [taken] = measure.seconds([command], self.out, self.rounds)
            memory = measure.megabytes(command, self.out)
            yield name, f"{size:.0f} MB", taken, f"{size / taken.cpu:.0f}", f"{memory:.0f} MB"

    def profile(self) -> Rows:
        yield "A profile of", "Time", "Memory"
        log = workloads.written(self.folder / "profile.json", workloads.profile(42_000))
        memory = measure.megabytes([*TRACEPAGE, str(log)], self.out)
        yield f"{log.stat().st_size / 1e6:.0f} MB", f"{self._built(log):.1f} s", f"{memory:.0f} MB"

    def pages(self) -> Rows:
        yield "Page", "Measured"
        self._built(workloads.written(self.folder / "long.log", workloads.long_artifact()))
        yield "An artifact of 100,000 lines", self._slowest()
        graph, bundle = workloads.written(self.folder / "graph.log", workloads.long_graph()), self.folder / "graph.html"
        self._built(graph, "--bundle", str(bundle))
        drawn = "viewer.html#file=-_0_0_0/dynamo_output_graph_0.txt&graph=1"
        times = (
            measure.load_seconds(self.browser, f"{at}/{drawn}") for at in (self.out.as_uri(), f"{bundle.as_uri()}#")
        )
        yield "A drawn graph of 5,000 nodes", "{:.2f} s; in a bundle, {:.2f} s".format(*times)
        self._built(workloads.written(self.folder / "spans.log", workloads.many_spans()))
        frame = measure.frame_milliseconds(self.browser, self.out)
        yield "A timeline of 100,000 spans", f"{self._slowest()}; 95% of frames within {frame:.0f} ms"
        bundle = self.folder / "bundle.html"
        self._built(workloads.grown(self.folder, "mixed"), "--bundle", str(bundle))
        front = measure.load_seconds(self.browser, bundle.as_uri())
        yield "The HTML bundle of mixed-100", f"{bundle.stat().st_size / 1e6:.1f} MB; front page in {front:.2f} s"


def main() -> None:
    tables = [name for name in vars(Benchmarks) if not name.startswith("_")]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logs", nargs="*", type=Path, help="to use in place of those grown from the fixtures")
    parser.add_argument("--only", choices=tables, action="append")
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        benchmarks = Benchmarks(Path(folder), chromium.launch(playwright), arguments.rounds, arguments.logs)
        for table in arguments.only or tables:
            for number, row in enumerate(getattr(benchmarks, table)()):
                print("| " + " | ".join(map(str, row)) + " |" + f"\n{'|---' * len(row)}|" * (number == 0), flush=True)
            print()


if __name__ == "__main__":
    main()
