"""Reads the results that run.py writes, and lays them out as a table."""

from turns import Record


def fastest(runs: Record, prefix: str = "") -> tuple[str, Record] | None:
    """Of the runs that succeeded and whose names start so."""
    timed = [item for item in runs.items() if item[0].startswith(prefix) and "step_us" in item[1]]
    return min(timed, key=lambda item: item[1]["step_us"], default=None)


def our_run(entry: Record) -> Record | None:
    """The first engine that was asked for, which is `auto` by default: not the best of them."""
    run: Record = next(iter(entry["nntrain"].values()), {})
    return run if "step_us" in run else None


def duration(microseconds: float) -> str:
    if microseconds >= 1000:
        return f"{microseconds / 1000:.2f} ms"
    return f"{microseconds:.{1 if microseconds < 100 else 0}f} µs"


def failures(results: Record) -> list[str]:
    groups = {"process": results.get("process", {}), "card": {"peak": results.get("peak", {})}}
    for name, entry in results["workloads"].items():
        groups[name] = entry["nntrain"] | entry["peers"]
    return [
        f"{group}, {name}: {run['error'].splitlines()[-1]}"
        for group, runs in groups.items()
        for name, run in runs.items()
        if "error" in run
    ]


def workload_rows(name: str, entry: Record, peak: float | None) -> list[list[str]]:
    best = fastest(entry["peers"])
    lean = [run["memory_bytes"] for run in entry["peers"].values() if "memory_bytes" in run]
    rows = []
    for run in entry["nntrain"].values():
        if "step_us" not in run:
            continue
        row = [name, run["engine"], duration(run["step_us"]), "", "", "", "", ""]
        if best:
            peer, us = best[0], best[1]["step_us"]
            row[3:6] = peer, duration(us), f"{us / run['step_us']:.2f}x"
        if peak:
            row[6] = f"{entry['training_flops'] * run['samples_per_second'] / peak:.1%}"
        if lean:
            ours = run["memory_bytes"] - run["data_bytes"]
            row[7] = f"{ours / 2**20:.0f} / {min(lean) / 2**20:.0f}"
        rows.append(row)
    return rows


def process_lines(process: Record) -> list[str]:
    runs = {name: run for name, run in process.items() if "seconds" in run}
    lines = []
    for name, run in runs.items():
        line = f"whole process, {name}: {run['seconds']:.2f} s, accuracy {run['accuracy']:.4f}"
        if name != "torch" and "torch" in runs:
            line += f", {runs['torch']['seconds'] / run['seconds']:.1f}x"
        lines.append(line)
    return lines


def table(results: Record) -> str:
    peak = results.get("peak", {}).get("flops")
    rows = [
        ["workload", "engine", "step", "best peer", "step", "ratio", "of peak", "MiB / PyTorch's"]
    ]
    for name, entry in results["workloads"].items():
        rows += workload_rows(name, entry, peak)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    title = results.get("device", "") + (f", {peak / 1e12:.0f} TFLOP/s in bf16" if peak else "")
    return "\n".join(
        [
            title,
            *("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows),
            *process_lines(results.get("process", {})),
            *(f"FAILED: {failure}" for failure in failures(results)),
        ]
    )
