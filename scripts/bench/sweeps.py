#!/usr/bin/env python3
"""Times three sweeps against the usual ways to do the same work, in one run on one device.

Every sweep has a warm cache, and no flag that concerns speed. All that is not timed is done first,
and side by side. Beside run.py's packages, the search needs optuna, pandas and scikit-learn.
$NNTRAIN may name the binary.
"""

import argparse
import json
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
from nets import FOLDER, NNTRAIN, ROOT, Record, load_net
from ours import timed
from peers import Peer
from results import aligned, duration

SECTIONS = ("seeds", "replicas", "search")

# 9,930 parameters.
MLP: Record = {
    "precision": "bf16",
    "data": {"path": "mlp.npz", "fields": {"x": {"shape": [32]}, "y": {"classes": 10}}},
    "model": [
        {"type": "dense", "units": 80, "activation": "relu", "repeat": 2},
        {"type": "dense", "units": 10},
    ],
    "loss": "cross_entropy",
    "optimizer": {"type": "adam", "lr": 0.001},
    "train": {"batch_size": 256},
}
SHORT_STEPS = 64

# The search, which optuna_peer.py repeats.
WIDTH, BATCH, EPOCHS, FOLDS = 64, 128, 20, 5
# By nntrain's keys: the ends of each range, and whether it is logarithmic.
RANGES = {
    "optimizer.lr": (1e-4, 1e-1, True),
    "optimizer.weight_decay": (1e-4, 1.0, True),
    "vars.rate": (0.0, 0.5, False),
}


class Failure(Exception):
    pass


def checked(result: Record | None) -> Record:
    if not result or "error" in result:
        raise Failure(result["error"] if result else "the peer gave no result")
    return result


class Sweeps:
    def __init__(self, args: argparse.Namespace, folder: Path) -> None:
        self.args, self.folder = args, folder
        random = np.random.default_rng(0)
        x, y = random.normal(size=(1 << 16, 32)).astype("f4"), random.integers(10, size=1 << 16)
        np.savez(folder / "mlp.npz", x_train=x, y_train=y)
        mlp = self.write_config("mlp", MLP)
        telco = self.write_config("telco", search_config(args.telco))
        # The words of each section's sweep, but for those that set its size.
        self.jobs = {
            "seeds": [str(ROOT / "configs/mnist_conv.yaml"), f"data.path={args.mnist}"],
            "replicas": [mlp],
            "search": [telco, "--folds", str(FOLDS), *range_words()],
        }
        commands = {
            "replicas": ["jax_peer.py", mlp, "--replicas", str(args.replicas)],
            "search": ["optuna_peer.py", str(args.telco), "--trials", str(args.sample)],
        }
        self.peers: dict[str, Peer] = {}
        for section in commands.keys() & args.sections:
            script, *words = commands[section]
            peer = self.peers[section] = Peer(load_net(Path(mlp)), section, [], args.patience)
            peer.command = [sys.executable, str(FOLDER / script), *words, "--turns"]
            peer.command += ["--device", args.device]

    def write_config(self, name: str, config: Record) -> str:
        path = self.folder / f"{name}.yaml"
        path.write_text(json.dumps(config))
        return str(path)

    def nntrain(self, *words: str) -> float:
        """The seconds of a whole process."""
        with tempfile.TemporaryDirectory(dir=self.folder) as out:
            command = [NNTRAIN, *words, f"device={self.args.device}", "--json", "--out", out]
            return float(checked(timed(command, self.args.patience))["seconds"])

    def warm_up(self, section: str) -> None:
        """An error is left for the timed run to meet again."""
        with suppress(Failure):
            if section == "seeds":
                self.nntrain("train", *self.jobs[section])
            size = {"replicas": [f"train.steps={SHORT_STEPS}"], "search": ["--trials", "1"]}
            self.nntrain("sweep", *self.jobs[section], *size.get(section, []))

    def prepare(self) -> None:
        """nntrain and XLA both choose kernels by timing them, so they take turns at that."""
        with ThreadPoolExecutor() as pool:
            starting = [pool.submit(peer.advance) for peer in self.peers.values()]
            for section in self.args.sections:
                self.warm_up(section)
            for started in starting:
                started.result()
            for _ in "tune", "compile":
                list(pool.map(Peer.advance, self.peers.values()))

    def time_peer(self, section: str) -> Record:
        self.peers[section].advance()
        return checked(self.peers[section].result)

    def seeds(self) -> list[str]:
        count, job = self.args.seeds, self.jobs["seeds"]
        theirs = sum(self.nntrain("train", *job, f"seed={seed + 1}") for seed in range(count))
        ours = self.nntrain("sweep", *job, seed_list(count))
        work = f"{count} seeds of mnist_conv"
        return [work, f"{ours:.2f} s", "a process each", f"{theirs:.2f} s", f"{theirs / ours:.2f}x"]

    def replicas(self) -> list[str]:
        """Our step is what more steps add to the whole sweep, so it includes the logs."""
        count, steps = self.args.replicas, self.args.steps
        *shorts, long = (
            self.nntrain("sweep", *self.jobs["replicas"], seed_list(count), f"train.steps={length}")
            for length in (SHORT_STEPS, SHORT_STEPS, SHORT_STEPS + steps)
        )
        ours = (long - min(shorts)) / steps * 1e6
        theirs = self.time_peer("replicas")["step_us"]
        work = f"a step of {count} MLPs"
        return [work, duration(ours), "jax.vmap", duration(theirs), f"{theirs / ours:.2f}x"]

    def search(self) -> list[str]:
        """Optuna runs a few trials, and the fastest stands for each. Its start is not counted."""
        trials = self.args.trials
        ours = self.nntrain("sweep", *self.jobs["search"], "--trials", str(trials))
        theirs = trials * self.time_peer("search")["trial_seconds"]
        work = f"{trials} trials of {FOLDS} folds"
        return [work, f"{ours:.2f} s", "Optuna", f"{theirs:.0f} s", f"{theirs / ours:.1f}x"]


def search_config(table: Path) -> Record:
    hidden = [
        {"type": "dense", "units": WIDTH, "activation": "relu"},
        {"type": "dropout", "rate": "rate"},
    ]
    fields = {"x": {"standardize": True}, "y": {"column": "Churn"}}
    return {
        "data": {"path": str(table.resolve()), "fields": fields},
        "vars": {"rate": 0.1},
        "model": [*hidden, *hidden, {"type": "dense", "units": "classes"}],
        "loss": "cross_entropy",
        "optimizer": {"type": "adamw"},
        "train": {"epochs": EPOCHS, "batch_size": BATCH},
    }


def range_words() -> list[str]:
    return [
        f"{key}={'log' if is_log else 'uniform'}({low}..{high})"
        for key, (low, high, is_log) in RANGES.items()
    ]


def measure(sweeps: Sweeps) -> bool:
    """Prints each row as it comes, and then the table. A section that fails stops no other."""
    rows = [["work", "nntrain", "against", "time", "ratio"]]
    try:
        sweeps.prepare()
        for section in sweeps.args.sections:
            try:
                rows.append(getattr(sweeps, section)())
                print(*rows[-1], sep=", ", file=sys.stderr)
            except Failure as failure:
                print(f"{section}: {failure}", file=sys.stderr)
    finally:
        for peer in sweeps.peers.values():
            peer.stop()
    print(aligned(rows))
    return len(rows) > len(sweeps.args.sections)


def seed_list(count: int) -> str:
    return "seed=" + ",".join(str(seed + 1) for seed in range(count))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--sections", nargs="+", choices=SECTIONS, default=SECTIONS)
    add("--device", choices=["cuda", "cpu"], default="cuda")
    add("--mnist", type=Path, default=ROOT / "data/mnist")
    add("--telco", type=Path, default=ROOT / "data/telco.csv", help="IBM's Telco churn table")
    add("--seeds", type=int, default=16)
    add("--replicas", type=int, default=256)
    add("--steps", type=int, default=8192, help="over which the replicas are timed")
    add("--trials", type=int, default=100)
    add("--sample", type=int, default=2, help="the trials that Optuna runs")
    add("--patience", type=float, default=600, help="the seconds that a process may take")
    args = parser.parse_args()
    for section, path in ("seeds", args.mnist), ("search", args.telco):
        if section in args.sections and not path.exists():
            parser.error(f"{path} does not exist, and the section {section} needs it")
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(0 if measure(Sweeps(args, Path(folder))) else 1)


if __name__ == "__main__":
    main()
