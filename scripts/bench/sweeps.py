#!/usr/bin/env python3
"""Times three sweeps against the usual ways to do the same work, in one run on one device.

Every sweep has a warm cache, and no flag that concerns speed. Beside run.py's packages, the search
needs optuna, pandas and scikit-learn. $NNTRAIN may name the binary.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

import numpy as np
from nets import FOLDER, NNTRAIN, ROOT, Record
from ours import timed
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


class Sweeps:
    def __init__(self, args: argparse.Namespace, folder: Path) -> None:
        self.args, self.folder = args, folder

    def measure(self, *command: str) -> Record:
        run = timed(list(command), self.args.patience)
        if "error" in run:
            sys.exit(f"{' '.join(command)}: {run['error']}")
        return run

    def nntrain(self, *words: str) -> float:
        """The seconds of a whole process."""
        with tempfile.TemporaryDirectory(dir=self.folder) as out:
            words += (f"device={self.args.device}", "--json", "--out", out)
            return float(self.measure(NNTRAIN, *words)["seconds"])

    def peer(self, script: str, *words: str) -> Record:
        command = [sys.executable, str(FOLDER / script), *words, "--device", self.args.device]
        return self.measure(*command)

    def write_config(self, config: Record) -> str:
        path = self.folder / "config.yaml"
        path.write_text(json.dumps(config))
        return str(path)

    def seeds(self) -> list[str]:
        count = self.args.seeds
        job = [str(ROOT / "configs/mnist_conv.yaml"), f"data.path={self.args.mnist}"]
        self.nntrain("train", *job)
        self.nntrain("sweep", *job)
        theirs = sum(self.nntrain("train", *job, f"seed={seed + 1}") for seed in range(count))
        ours = self.nntrain("sweep", *job, seed_list(count))
        work = f"{count} seeds of mnist_conv"
        return [work, f"{ours:.2f} s", "a process each", f"{theirs:.2f} s", f"{theirs / ours:.2f}x"]

    def replicas(self) -> list[str]:
        """Our step is what more steps add to the whole sweep, so it includes the logs."""
        count, steps = self.args.replicas, self.args.steps
        random = np.random.default_rng(0)
        x, y = random.normal(size=(1 << 16, 32)).astype("f4"), random.integers(10, size=1 << 16)
        np.savez(self.folder / "mlp.npz", x_train=x, y_train=y)
        config = self.write_config(MLP)
        _, short, long = (
            self.nntrain("sweep", config, seed_list(count), f"train.steps={length}")
            for length in (SHORT_STEPS, SHORT_STEPS, SHORT_STEPS + steps)
        )
        ours = (long - short) / steps * 1e6
        theirs = self.peer("jax_peer.py", config, "--replicas", str(count))["step_us"]
        work = f"a step of {count} MLPs"
        return [work, duration(ours), "jax.vmap", duration(theirs), f"{theirs / ours:.2f}x"]

    def search(self) -> list[str]:
        """Optuna runs a sample of the trials, and its time for those is scaled up."""
        trials, sample = self.args.trials, min(self.args.sample, self.args.trials)
        hidden = [
            {"type": "dense", "units": WIDTH, "activation": "relu"},
            {"type": "dropout", "rate": "rate"},
        ]
        fields = {"x": {"standardize": True}, "y": {"column": "Churn"}}
        config = {
            "data": {"path": str(self.args.telco.resolve()), "fields": fields},
            "vars": {"rate": 0.1},
            "model": [*hidden, *hidden, {"type": "dense", "units": "classes"}],
            "loss": "cross_entropy",
            "optimizer": {"type": "adamw"},
            "train": {"epochs": EPOCHS, "batch_size": BATCH},
        }
        job = ["sweep", self.write_config(config), "--folds", str(FOLDS)]
        for key, (low, high, is_log) in RANGES.items():
            job.append(f"{key}={'log' if is_log else 'uniform'}({low}..{high})")
        self.nntrain(*job, "--trials", "1")
        ours = self.nntrain(*job, "--trials", str(trials))
        run = self.peer("optuna_peer.py", str(self.args.telco), "--trials", str(sample))
        theirs = run["seconds"] + (trials - sample) * run["trial_seconds"]
        work = f"{trials} trials of {FOLDS} folds"
        return [work, f"{ours:.2f} s", "Optuna", f"{theirs:.0f} s", f"{theirs / ours:.1f}x"]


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
    add("--steps", type=int, default=2048, help="over which the replicas are timed")
    add("--trials", type=int, default=100)
    add("--sample", type=int, default=3, help="the trials that Optuna runs")
    add("--patience", type=float, default=600, help="the seconds that a process may take")
    args = parser.parse_args()
    for section, path in ("seeds", args.mnist), ("search", args.telco):
        if section in args.sections and not path.exists():
            parser.error(f"{path} does not exist, and the section {section} needs it")
    rows = [["work", "nntrain", "against", "time", "ratio"]]
    try:
        with tempfile.TemporaryDirectory() as folder:
            for section in args.sections:
                rows.append(getattr(Sweeps(args, Path(folder)), section)())
    finally:
        print(aligned(rows))


if __name__ == "__main__":
    main()
