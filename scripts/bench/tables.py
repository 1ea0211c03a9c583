#!/usr/bin/env python3
"""Holds drafted configs to scikit-learn's HistGradientBoosting, on the same rows.

    scripts/bench/tables.py titanic.csv:Survived adult.data:-1 bikes.csv:cnt:casual,registered

Each argument is FILE:TARGET, with the columns that give the target away after another colon.
Boosting is kept from those, and nntrain has to find them itself. A file is comma-separated, one row
a line, and may be gzipped. A target that is an index says that it has no header.

The rows are split 80/20 at random, more often for a small table. nntrain gets the 80% as a file,
runs draft, train and predict with no options, and takes its own holdout from that. Boosting, with
its defaults, gets the same 80%. Both are scored on the 20%. The exit status is 1 if nntrain is more
than 1.5 points of accuracy or 15% of the squared error behind, or trains for over a minute of CPU
time.
"""

import argparse
import gzip
import json
import resource
import subprocess
import sys
import tempfile
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

MOST_POINTS_BEHIND = 1.5
MOST_ERROR_RATIO = 1.15
MOST_SECONDS = 60
MOST_CATEGORIES = 255  # that boosting takes
TEST_ROWS = 2000  # splits are repeated until about this many rows have been scored
MOST_SPLITS = 10


@dataclass
class Table:
    name: str
    target: str
    header: list[str]  # one line, or none
    lines: list[str]
    inputs: Any  # for boosting
    truth: Any


def for_boosting(column: Any) -> Any:
    """Numbers, dates as days, or categories; None for ids and free text."""
    if pd.api.types.is_numeric_dtype(column):
        return column
    with warnings.catch_warnings(action="ignore"):
        dates = pd.to_datetime(column, errors="coerce")
    if dates.count() == column.count():
        return (dates - dates.min()) / pd.Timedelta(days=1)
    return column.astype("category") if column.nunique() <= MOST_CATEGORIES else None


def read_table(argument: str) -> Table:
    path, target, *leaks = argument.split(":")
    has_header = not target.lstrip("-").isdigit()
    with (gzip.open if path.endswith(".gz") else open)(path, "rt") as file:
        lines = [line.rstrip("\n") + "\n" for line in file if line.strip()]
    frame = pd.read_csv(path, header=0 if has_header else None, skipinitialspace=True)
    truth = frame.pop(target if has_header else frame.columns[int(target)])
    frame = frame.drop(columns=leaks[0].split(",") if leaks else [])
    columns = {str(name): for_boosting(column) for name, column in frame.items()}
    inputs = pd.DataFrame({name: kept for name, kept in columns.items() if kept is not None})
    first = int(has_header)
    return Table(Path(path).name.split(".")[0], target, lines[:first], lines[first:], inputs, truth)


def run_nntrain(program: str, table: Table, train: Any, test: Any) -> tuple[Any, bool, float]:
    """The predictions, whether they are classes, and the CPU seconds of training."""
    with tempfile.TemporaryDirectory() as folder:

        def run(*arguments: str) -> str:
            done = subprocess.run([program, *arguments], cwd=folder, capture_output=True, text=True)
            if done.returncode:
                sys.exit(f"{table.name}: {done.stderr}")
            return done.stdout

        for name, rows in (("train.csv", train), ("test.csv", test)):
            Path(folder, name).write_text("".join(table.header + [table.lines[i] for i in rows]))
        run("draft", "train.csv", "--target", table.target, "-o", "table.yaml")
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        end = json.loads(run("table.yaml", "device=cpu", "--json").splitlines()[-1])
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        run("predict", "runs/table", "test.csv", "-o", "answers.csv", "device=cpu")
        answers = pd.read_csv(Path(folder, "answers.csv"))
    seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    answer = answers["label"] if "label" in answers else answers.iloc[:, -1]
    return answer, "accuracy" in end["metrics"]["val"], seconds


def score(predicted: Any, truth: Any, are_classes: bool) -> float:
    """The accuracy, or the mean squared error over the variance."""
    predicted, truth = np.asarray(predicted), np.asarray(truth)
    if are_classes:
        return float(np.mean(predicted == truth))
    return float(np.mean((predicted - truth) ** 2) / np.var(truth))


def compare(program: str, table: Table) -> bool:
    count = len(table.lines)
    splits = min(MOST_SPLITS, max(1, round(5 * TEST_ROWS / count)))
    results = []
    for seed in range(splits):
        test, train = map(
            np.sort, np.split(np.random.default_rng(seed).permutation(count), [count // 5])
        )
        predicted, are_classes, seconds = run_nntrain(program, table, train, test)
        kind = HistGradientBoostingClassifier if are_classes else HistGradientBoostingRegressor
        model = kind(random_state=0).fit(table.inputs.iloc[train], table.truth.iloc[train])
        boosted = model.predict(table.inputs.iloc[test])
        truth = table.truth.iloc[test]
        results.append(
            [score(each, truth, are_classes) for each in (predicted, boosted)] + [seconds]
        )
    ours, theirs, seconds = np.mean(results, axis=0)
    if are_classes:
        measure, gap = "accuracy", f"{100 * (ours - theirs):+.1f} points"
        close = 100 * (theirs - ours) <= MOST_POINTS_BEHIND
    else:
        measure, gap = "error", f"{ours / theirs - 1:+.0%}"
        close = ours <= MOST_ERROR_RATIO * theirs
    passed = bool(close and seconds <= MOST_SECONDS)
    cells = [table.name, f"{count:,}", splits, measure, f"{ours:.4f}", f"{theirs:.4f}", gap]
    print(
        "|",
        " | ".join(map(str, cells)),
        f"| {seconds:.1f} |",
        "" if passed else "FAILS",
        flush=True,
    )
    return passed


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("tables", nargs="+", metavar="FILE:TARGET[:LEAK,...]")
    parser.add_argument("--nntrain", default=Path(__file__).parents[2] / "nntrain", type=Path)
    arguments = parser.parse_args()
    print("| Table | Rows | Splits | Measure | Draft | Boosting | Difference | CPU seconds |")
    print("|---|--:|--:|---|--:|--:|--:|--:|")
    program = str(arguments.nntrain.resolve())
    passed = [compare(program, read_table(argument)) for argument in arguments.tables]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
