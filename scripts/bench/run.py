#!/usr/bin/env python3
"""Compares nntrain with PyTorch and JAX in one run on one device. Saves each result as it comes,
prints tables at the end, and exits 1 if any measurement failed. The Python that runs this needs
PyYAML and the peers' packages: torch, and for the GPU jax, flax and optax. $NNTRAIN may name the
binary."""

import argparse
import json
import os
import signal
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from nets import CPU_BATCHES, FOLDER, NNTRAIN, ROOT, Net, Record, Refused, find_configs, load_net
from ours import compile_together, time_processes, time_step
from peers import PEERS, Peer, measure_apart, measure_together
from results import duration, failures, report

SECTIONS = {
    "steps": "nntrain's step, which the next three include",
    "peers": "the peers' steps and memory",
    "engines": "nntrain's step under each forced engine",
    "compile": "the time that an empty cache adds to a small net's first run",
    "batches": "mnist_conv's time for each sample, at batches of 128 to 4,096",
    "process": "mnist_conv's ten epochs as a whole process, against PyTorch's; needs MNIST",
}
NET_SECTIONS = {"steps", "peers", "engines", "compile"}
BATCHES = (128, 256, 512, 1024, 2048, 4096)
FORCED_ENGINES = ["library", "resident"]
CPU_CORES = 2
MOST_JAX_LAYERS = 32  # it tunes one layer at a time, with the card to itself


class Benchmark:
    def __init__(self, args: argparse.Namespace) -> None:
        self.args = args
        self.cores = separate_cores(CPU_CORES) if args.cpu else []
        self.results: Record = {"nets": {}, "batches": {}, "process": {}}

    def record(self, runs: Record, name: str, subject: str, run: Record) -> None:
        """Puts `run` under `name` in `runs`, which is part of the results, and saves them."""
        runs[name] = run
        if "description" in run:
            self.results["device"] = run["description"]
        outcome = duration(run["step_us"]) if "step_us" in run else run.get("error", "done")
        print(f"{subject}, {name}: {run.get('refused', outcome)}", file=sys.stderr, flush=True)
        self.args.output.parent.mkdir(parents=True, exist_ok=True)
        draft = self.args.output.with_suffix(".part")
        draft.write_text(json.dumps(self.results, indent=1) + "\n")
        draft.replace(self.args.output)

    def load_nets(self) -> list[Net]:
        nets = []
        for path in self.args.configs:
            entry = self.results["nets"][path.stem] = {"suite": path.parent.name, "peers": {}}
            entry["nntrain"] = {}
            batch = self.args.batch or (CPU_BATCHES.get(path.stem) if self.cores else None)
            try:
                nets.append(load_net(path, batch))
                entry |= {"batch": nets[-1].batch, "step_flops": nets[-1].step_flops}
            except Refused as reason:
                self.record(entry["nntrain"], "auto", path.stem, {"error": str(reason)})
        return nets

    def measure_steps(self, net: Net) -> None:
        runs, patience = self.results["nets"][net.name]["nntrain"], self.args.patience
        with tempfile.TemporaryDirectory() as folder:
            cache = Path(folder) if "compile" in self.args.sections and net.is_small else None
            for name in ["empty cache", "auto"] if cache else ["auto"]:
                self.record(runs, name, net.name, time_step(net, self.cores, patience, cache=cache))

    def measure_engines(self, net: Net) -> None:
        runs = self.results["nets"][net.name]["nntrain"]
        for engine in FORCED_ENGINES:
            self.record(runs, engine, net.name, time_step(net, [], self.args.patience, engine))

    def choose_peers(self, net: Net) -> list[str]:
        """By default, those that may be the fastest."""
        if self.args.peers:
            return list(self.args.peers)
        if self.cores:
            return ["torch-plain", "torch-eager"]
        if net.attends or net.is_recurrent:
            return (
                ["torch-compile", "torch-cudnn"]
                if net.attends and net.is_bf16
                else ["torch-compile"]
            )
        if net.name == "banana_hint":
            return ["jax"]  # PyTorch compiles it for minutes, and is then far behind
        with_jax = net.is_small and len(net.facts["layers"]) <= MOST_JAX_LAYERS
        return ["torch-compile", "jax"] if with_jax else ["torch-compile"]

    def measure_peers(self, nets: list[Net]) -> None:
        peers = [
            Peer(net, name, self.cores, self.args.patience)
            for net in sorted(nets, key=lambda net: net.step_flops)
            for name in self.choose_peers(net)
        ]
        for peer in (measure_apart if self.args.apart else measure_together)(peers):
            run, expected = peer.result or {}, peer.net.facts["parameters"]
            if "error" not in run and run["parameters"] != expected:
                run = {"error": f"it has {run['parameters']} parameters, not {expected}"}
            self.record(self.results["nets"][peer.net.name]["peers"], peer.name, peer.net.name, run)

    def measure_batches(self) -> None:
        net = load_net(FOLDER / "examples/mnist_conv.yaml")
        for batch in BATCHES:
            run = time_step(replace(net, batch=batch), self.cores, self.args.patience)
            self.record(self.results["batches"], str(batch), "mnist_conv's batch", run)

    def measure_process(self) -> None:
        device = "cpu" if self.cores else "cuda"
        for name, run in time_processes(self.args.mnist, device, self.args.patience).items():
            self.record(self.results["process"], name, "whole process", run)

    def run(self) -> None:
        sections = set(self.args.sections)
        nets = self.load_nets() if sections & NET_SECTIONS else []
        # A large net's first run is mostly tuning, which cannot be shared out.
        small = [net for net in nets if net.is_small]
        engines = [] if "compile" in sections else ["auto"]
        engines += FORCED_ENGINES if "engines" in sections else []
        if len(small) > 1 and not self.cores:
            compile_together(small, engines, self.args.patience)
        for net in nets:
            self.measure_steps(net)
        if "peers" in sections:
            self.measure_peers(nets)
        if "batches" in sections:
            self.measure_batches()
        for net in nets if "engines" in sections else []:
            self.measure_engines(net)
        if "process" in sections:
            self.measure_process()


def separate_cores(count: int) -> list[int]:
    """The first processors that this process may use, but no two threads of one core."""
    cores: dict[str, int] = {}
    for processor in sorted(os.sched_getaffinity(0)):
        siblings = Path(f"/sys/devices/system/cpu/cpu{processor}/topology/thread_siblings_list")
        cores.setdefault(siblings.read_text() if siblings.exists() else str(processor), processor)
    return list(cores.values())[:count]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    sections = "; ".join(f"{name}: {purpose}" for name, purpose in SECTIONS.items())
    add("nets", nargs="*", help="suites, nets or the paths of configs (default: every suite)")
    add("--sections", nargs="+", choices=SECTIONS, default=["peers"], metavar="NAME", help=sections)
    add("--peers", nargs="+", choices=PEERS, help="default: those that may be a net's fastest")
    add("--cpu", action="store_true", help=f"on {CPU_CORES} cores in fp32, against eager PyTorch")
    add("--batch", type=int, help="for every net (default: its own, or on the CPU a smaller one)")
    add("--apart", action="store_true", help="start each peer only when the last has ended")
    add("--patience", type=float, default=240, help="the seconds that a process's stage may take")
    add("--mnist", type=Path, default=ROOT / "data/mnist", help="the data, for `process`")
    add("-o", "--output", type=Path, default=ROOT / "build/bench.json")
    args = parser.parse_args()
    try:
        args.configs = find_configs(args.nets)
    except LookupError as error:
        parser.error(str(error))
    if len({path.stem for path in args.configs}) < len(args.configs):
        parser.error("two of the configs have the same name")
    if args.cpu and {"engines", "compile"} & set(args.sections):
        parser.error("the CPU has no engines to force, and compiles no kernels")
    if "process" in args.sections and not args.mnist.exists():
        parser.error(f"{args.mnist} does not exist; run scripts/get-data.sh mnist")
    if not Path(NNTRAIN).exists():
        parser.error(f"{NNTRAIN} does not exist; run make")
    return args


def main() -> None:
    benchmark = Benchmark(parse_arguments())
    # As an exit, the signal stops the peers and still prints what was measured.
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    try:
        benchmark.run()
    finally:
        print(report(benchmark.results))
    sys.exit(bool(failures(benchmark.results)))


if __name__ == "__main__":
    main()
