"""Runs the models that have not been run yet, and writes the table. docs/sweep.md has the method."""

import argparse
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import msgspec
import runs
from cases import SWEEP, Case, cases
from rows import Row, row_of
from table import table_of


def _row_file(case: Case) -> Path:
    return case.folder / "row.json"


def _run_and_judge(case: Case) -> None:
    if not runs.has_ended(case):
        runs.run(case)
    _row_file(case).write_bytes(msgspec.json.encode(row_of(case)))
    print(case.name, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="only these groups, programs or models")
    parser.add_argument("--again", action="store_true", help="also those that have been run")
    parser.add_argument("-j", "--jobs", type=int, default=os.cpu_count())
    arguments = parser.parse_args()
    if not (wanted := cases(arguments.names)):
        parser.error("models.txt has none of these names")
    for case in wanted if arguments.again else ():
        shutil.rmtree(case.folder, ignore_errors=True)
    with ThreadPoolExecutor(arguments.jobs) as pool:
        list(pool.map(_run_and_judge, [case for case in wanted if not _row_file(case).exists()]))
    if missing := [case for case in cases([]) if not _row_file(case).exists()]:
        print(f"{len(missing)} models have not been run, so the table stays as it is.")
    else:
        rows = {case: msgspec.json.decode(_row_file(case).read_bytes(), type=Row) for case in cases([])}
        (SWEEP / "results.md").write_text(table_of(rows))


if __name__ == "__main__":
    main()
