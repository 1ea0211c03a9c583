#!/usr/bin/env python3
"""Times the loading of a large table, against pandas.read_csv on the same file.

    scripts/bench/loading.py 1000000 10000000

Each argument is a number of rows. A row has an id, five numbers, two words, a date and a label.
nntrain's time is that of a whole `check`, which also types, fits and encodes the columns and holds
a tenth of the rows out. That of pandas is read_csv's alone. Both are the least CPU time of three.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

BLOCK_ROWS = 100_000
REPEATS = 3
CONFIG = """
device: cpu
data: {path: table.csv, holdout: 0.1, fields: {x: {standardize: true}}}
model: [{type: dense, units: classes}]
loss: cross_entropy
"""


def write_table(path: Path, rows: int) -> None:
    """One block of random rows is repeated under new ids."""
    random = np.random.default_rng(0)
    block = pd.DataFrame(random.normal(0, 100, (BLOCK_ROWS, 4)).round(3), columns=list("abcd"))
    block["count"] = random.integers(0, 1000, BLOCK_ROWS)
    block["colour"] = random.choice(["red", "green", "blue"], BLOCK_ROWS)
    block["town"] = random.choice([f"town {i}" for i in range(300)], BLOCK_ROWS)
    block["day"] = np.datetime64("2020-01-01") + random.integers(0, 1000, BLOCK_ROWS)
    block["label"] = random.choice(["no", "yes"], BLOCK_ROWS)
    header, *lines = block.to_csv(index=False).splitlines(keepends=True)
    with path.open("w") as file:
        file.write(f"id,{header}")
        file.writelines(f"{i},{lines[i % BLOCK_ROWS]}" for i in range(rows))


def time_nntrain(program: Path, config: Path) -> tuple[float, int]:
    """CPU seconds, and the peak of memory in MiB."""
    quiet = subprocess.DEVNULL
    child = subprocess.Popen([program, "check", config], stdout=quiet, stderr=quiet)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit("nntrain check failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss // 1024


def time_pandas(path: Path) -> float:
    """In a child, whose memory the next run of nntrain does not inherit."""
    reader, writer = os.pipe()
    if not os.fork():
        start = time.process_time()
        pd.read_csv(path)
        os.write(writer, str(time.process_time() - start).encode())
        os._exit(0)
    os.close(writer)
    os.wait()
    with os.fdopen(reader) as answer:
        return float(answer.read())


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("rows", nargs="+", type=int)
    parser.add_argument("--nntrain", default=Path(__file__).parents[2] / "nntrain", type=Path)
    arguments = parser.parse_args()
    print("| Rows | File, MiB | nntrain, s | pandas, s | nntrain's memory, MiB |")
    print("|--:|--:|--:|--:|--:|")
    for rows in arguments.rows:
        with tempfile.TemporaryDirectory() as folder:
            table, config = Path(folder, "table.csv"), Path(folder, "table.yaml")
            write_table(table, rows)
            config.write_text(CONFIG)
            ours, memory = min(time_nntrain(arguments.nntrain, config) for _ in range(REPEATS))
            theirs = min(time_pandas(table) for _ in range(REPEATS))
            size = table.stat().st_size >> 20
        print(f"| {rows:,} | {size:,} | {ours:.2f} | {theirs:.2f} | {memory:,} |", flush=True)


if __name__ == "__main__":
    main()
