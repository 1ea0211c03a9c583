#!/usr/bin/env python3
"""Compares nntrain with PyTorch and JAX in one run on one device. Prints a table, writes JSON, and
exits 1 if any measurement failed. The Python that runs this must have the peers' packages."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from peers import Peer, measure_apart, measure_together
from results import duration, failures, table
from turns import Record
from workloads import FOLDER, PEERS, ROOT, WORKLOADS

NNTRAIN = str(ROOT / "nntrain")
CPU_CORES, CPU_WORKLOADS = 2, ["mnist_conv", "mnist_mlp"]
PROCESS_RUNS = 3


def last_line(command: list[str], environment: dict[str, str] | None = None) -> Record:
    """What a command printed last, as JSON, or else its error."""
    done = subprocess.run(
        command, capture_output=True, text=True, env=os.environ | (environment or {}), check=False
    )
    if done.returncode:
        return {"error": done.stderr.strip()[-2000:] or f"exit status {done.returncode}"}
    return dict(json.loads(done.stdout.splitlines()[-1]))


def measure_nntrain(name: str, args: argparse.Namespace) -> Record:
    workload = WORKLOADS[name]
    settings = [str(ROOT / workload.config), *workload.overrides(), "--json"]
    if name.startswith("mnist") and args.mnist.exists():
        settings.append(f"data.path={args.mnist}")
    model = last_line([NNTRAIN, "check", *settings])
    if "error" in model:
        sys.exit(model["error"])
    bench = [NNTRAIN, "bench", *settings, f"device={args.device}"]
    return {
        "parameters": model["parameters"],
        "training_flops": model["training_flops"],
        "nntrain": {engine: last_line([*bench, f"engine={engine}"]) for engine in args.engines},
        "peers": {},
    }


def choose_peers(args: argparse.Namespace) -> list[Peer]:
    if args.cpu:
        options = ["--device", "cpu", "--precision", "tf32"]  # which on a CPU is fp32
        return [
            Peer(name, peer, options, args.patience)
            for name in args.workloads
            for peer in ("torch-plain", "torch-eager")
        ]
    options = ["--precision", args.precision] if args.precision else []
    return [Peer("peak", "torch-eager", [], args.patience)] + [
        Peer(name, peer, options, args.patience)
        for name in args.workloads
        for peer in (WORKLOADS[name].best if args.best else args.peers)
    ]


def record_peer(results: Record, peer: Peer) -> None:
    run = peer.result or {}
    if peer.workload == "peak":
        results["peak"] = run
        return
    entry = results["workloads"][peer.workload]
    if "error" not in run and run["parameters"] != entry["parameters"]:
        run = {"error": f"it has {run['parameters']} parameters, not {entry['parameters']}"}
    entry["peers"][peer.name] = run
    note(peer.workload, f"{peer.name}, after {peer.seconds} s", run)


def note(workload: str, who: str, run: Record) -> None:
    outcome = run.get("error") or duration(run["step_us"])
    print(f"{workload}, {who}: {outcome}", file=sys.stderr, flush=True)


def time_process(command: list[str], environment: dict[str, str] | None = None) -> Record:
    began = time.perf_counter()
    end = last_line(command, environment)
    seconds = time.perf_counter() - began
    if "error" in end:
        return end
    return {"seconds": seconds, "accuracy": end["metrics"]["test"]["accuracy"]}


def measure_process(args: argparse.Namespace) -> Record:
    """Trains mnist_conv from the start of a process to its exit, with nothing else running."""
    train = [NNTRAIN, str(ROOT / WORKLOADS["mnist_conv"].config), f"data.path={args.mnist}"]
    train += [f"device={args.device}", "--json", "--out"]
    runs: dict[str, list[Record]] = {"empty cache": [], "warm cache": []}
    for _ in range(PROCESS_RUNS):
        with tempfile.TemporaryDirectory() as folder:
            caches = {"XDG_CACHE_HOME": folder, "CUDA_CACHE_PATH": f"{folder}/cuda"}
            for name, kind in runs.items():
                kind.append(time_process([*train, f"{folder}/{name}"], caches))
    process = {}
    for name, kind in runs.items():
        kind.sort(key=lambda run: run.get("seconds", 0))
        process[name] = kind[0] if "error" in kind[0] else kind[PROCESS_RUNS // 2]
    job = [sys.executable, str(FOLDER / "torch_job.py"), str(args.mnist), "--device", args.device]
    return process | {"torch": time_process(job)}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("workloads", nargs="*", help=f"of {', '.join(WORKLOADS)}, process (default: all)")
    add("--peers", nargs="*", choices=PEERS, default=PEERS, help="default: all")
    add("--best", action="store_true", help="only the peers that may be a workload's fastest")
    add("--engines", nargs="+", choices=["auto", "library", "resident"], default=["auto"])
    add("--precision", choices=["tf32", "bf16"], help="the peers' (default: the workload's)")
    add("--cpu", action="store_true", help=f"on {CPU_CORES} cores, against eager PyTorch")
    add("--apart", action="store_true", help="start each peer only when the last has ended")
    add("--patience", type=float, default=240, help="the seconds that a peer's stage may take")
    add("--mnist", type=Path, default=ROOT / "data/mnist", help="the data, needed for `process`")
    add("-o", "--output", type=Path, default=ROOT / "build/bench.json")
    args = parser.parse_args()
    names = args.workloads or (CPU_WORKLOADS if args.cpu else [*WORKLOADS, "process"])
    for unknown in set(names) - {*WORKLOADS, "process"}:
        parser.error(f"there is no workload '{unknown}'")
    args.process = "process" in names
    args.workloads = [name for name in names if name != "process"]
    args.device = "cpu" if args.cpu else "cuda"
    if args.process and not args.mnist.exists():
        parser.error(f"{args.mnist} does not exist; run scripts/get-data.sh mnist")
    if not Path(NNTRAIN).exists():
        parser.error(f"{NNTRAIN} does not exist; run make")
    return args


def main() -> None:
    args = parse_arguments()
    if args.cpu:
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:CPU_CORES])
        os.environ["OMP_NUM_THREADS"] = str(CPU_CORES)
    results: Record = {"workloads": {}}

    def save() -> None:
        args.output.parent.mkdir(parents=True, exist_ok=True)
        args.output.write_text(json.dumps(results, indent=1) + "\n")

    for name in args.workloads:
        results["workloads"][name] = entry = measure_nntrain(name, args)
        for engine, run in entry["nntrain"].items():
            note(name, f"nntrain {engine}", run)
            if "description" in run:
                results["device"] = run["description"]
        save()
    peers = choose_peers(args) if args.workloads else []
    for peer in (measure_apart if args.apart else measure_together)(peers):
        record_peer(results, peer)
        save()
    if args.process:
        results["process"] = measure_process(args)
        save()
    print(table(results))
    sys.exit(bool(failures(results)))


if __name__ == "__main__":
    main()
