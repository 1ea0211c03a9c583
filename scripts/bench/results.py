#!/usr/bin/env python3
"""Prints the tables of the results that run.py saved."""

import argparse
import json
import statistics
from pathlib import Path

from nets import Record

Table = list[list[str]]


def read_results(paths: list[Path]) -> Record:
    """A later file's nets replace an earlier one's whole, so that each ratio is from one run."""
    results, *later = (json.loads(path.read_text()) for path in paths)
    for other in later:
        if other.get("device") != results.get("device"):
            raise SystemExit(f"{results.get('device')} and {other.get('device')} do not mix")
        for section in "nets", "batches", "process":
            results[section] |= other[section]
    return dict(results)


def step_us(entry: Record, name: str = "auto") -> float | None:
    return entry["nntrain"].get(name, {}).get("step_us")


def best_peer(entry: Record) -> tuple[str, float] | None:
    times = [(name, run["step_us"]) for name, run in entry["peers"].items() if "step_us" in run]
    return min(times, key=lambda item: item[1], default=None)


def ratios(results: Record) -> dict[str, float]:
    """How many times as fast as its best peer each net is. If a peer failed, that is not known."""
    found = {}
    for name, entry in results["nets"].items():
        ours, best = step_us(entry), best_peer(entry)
        if ours and best and not any("error" in run for run in entry["peers"].values()):
            found[name] = best[1] / ours
    return found


def duration(microseconds: float) -> str:
    if microseconds >= 1000:
        return f"{microseconds / 1000:.2f} ms"
    return f"{microseconds:.{1 if microseconds < 100 else 0}f} µs"


def failures(results: Record) -> list[str]:
    groups = {"process": results["process"], "batch": results["batches"]}
    groups |= {name: entry["nntrain"] | entry["peers"] for name, entry in results["nets"].items()}
    return [
        f"{group}, {name}: {run['error'].splitlines()[-1]}"
        for group, runs in groups.items()
        for name, run in runs.items()
        if "error" in run
    ]


def memory(entry: Record) -> str:
    run = entry["nntrain"]["auto"]
    theirs = [peer["memory_bytes"] for peer in entry["peers"].values() if "memory_bytes" in peer]
    sizes = [run["memory_bytes"] - run["data_bytes"], *sorted(theirs)[:1]]
    return " / ".join(f"{size / 2**20:.0f}" for size in sizes)


def step_table(results: Record) -> Table:
    rows = [["net", "batch", "step", "best peer", "step", "ratio", "TFLOP/s", "MiB / PyTorch's"]]
    known = ratios(results)
    for name, entry in results["nets"].items():
        if ours := step_us(entry):
            best = best_peer(entry)
            peer = [best[0], duration(best[1])] if best else ["", ""]
            ratio = f"{known[name]:.2f}x" if name in known else ""
            speed = f"{entry['step_flops'] / ours / 1e6:.3g}"
            rows.append([name, str(entry["batch"]), duration(ours), *peer, ratio, speed])
            rows[-1].append(memory(entry))
    return rows


def mean_table(results: Record) -> Table:
    suites: dict[str, list[str]] = {}
    for name, entry in results["nets"].items():
        suites.setdefault(entry["suite"], []).append(name)
    if len(suites) > 1:
        suites["all"] = list(results["nets"])
    rows, known = [["suite", "nets", "geometric mean", "least", "most"]], ratios(results)
    for suite, names in suites.items():
        if found := sorted((known[name], name) for name in names if name in known):
            mean = statistics.geometric_mean(ratio for ratio, _ in found)
            ends = [f"{ratio:.2f}x {name}" for ratio, name in (found[0], found[-1])]
            rows.append([suite, f"{len(found)} of {len(names)}", f"{mean:.2f}x", *ends])
    return rows


def engine_table(results: Record) -> Table:
    rows = [["net", "auto", "library", "resident", "auto / the faster"]]
    for name, entry in results["nets"].items():
        ours, forced = step_us(entry), [step_us(entry, "library"), step_us(entry, "resident")]
        if ours and any(forced):
            times = [duration(us) if us else "none" for us in (ours, *forced)]
            rows.append([name, *times, f"{ours / min(us for us in forced if us):.2f}"])
    return rows


def compile_table(results: Record) -> Table:
    rows = [["net", "an empty cache adds"]]
    for name, entry in results["nets"].items():
        if step_us(entry) and step_us(entry, "empty cache"):
            cold, warm = (entry["nntrain"][run]["seconds"] for run in ("empty cache", "auto"))
            rows.append([name, f"{cold - warm:.1f} s"])
    return rows


def batch_table(results: Record) -> Table:
    return [["mnist_conv's batch", "step", "for each sample"]] + [
        [batch, duration(run["step_us"]), f"{1000 * run['step_us'] / int(batch):.0f} ns"]
        for batch, run in results["batches"].items()
        if "step_us" in run
    ]


def process_table(results: Record) -> Table:
    runs = {name: run for name, run in results["process"].items() if "seconds" in run}
    rows = [["whole process", "time", "accuracy", "ratio"]]
    for name, run in runs.items():
        ratio = f"{runs['torch']['seconds'] / run['seconds']:.1f}x" if "torch" in runs else ""
        accuracy = run["metrics"]["test"]["accuracy"]
        rows.append([name, f"{run['seconds']:.2f} s", f"{accuracy:.4f}", ratio])
    return rows


def aligned(rows: Table) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def report(results: Record) -> str:
    makers = step_table, mean_table, engine_table, compile_table, batch_table, process_table
    tables = [aligned(rows) for rows in (make(results) for make in makers) if len(rows) > 1]
    failed = [f"FAILED: {failure}" for failure in failures(results)]
    return "\n\n".join([results.get("device", "No device answered."), *tables, *failed])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, nargs="+", help="a later file's nets win")
    print(report(read_results(parser.parse_args().results)))


if __name__ == "__main__":
    main()
