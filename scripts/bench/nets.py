"""The nets that are compared. Each is a config, from which both nntrain and its peers are built.

A folder of configs beside this file is a suite, and has its own mean in the results.
"""

import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

FOLDER = Path(__file__).resolve().parent
ROOT = FOLDER.parent.parent
NNTRAIN = os.environ.get("NNTRAIN", str(ROOT / "nntrain"))

# A step of these nets at its own batch size would take seconds on two cores.
CPU_BATCHES = {
    "char_lstm": 16,
    "cifar_vgg": 16,
    "cifar_vit": 16,
    "coordinate_mlp": 16384,
    "depthwise": 16,
    "gpt2": 1,
    "large_batch": 512,
    "residual_mlp": 64,
    "resnet9": 8,
    "resnet18": 8,
    "resnet50": 2,
    "shakespeare_gpt": 2,
    "unet": 2,
}

# Below this many FLOPs, a step on a GPU is bound by its launches and not by its arithmetic.
SMALL_STEP_FLOPS = 20e9

Record = dict[str, Any]


class Refused(Exception):
    """nntrain does not accept the config."""


@dataclass(frozen=True)
class Net:
    path: Path
    config: Record  # with `extends` resolved
    facts: Record  # what `nntrain check` says: the fields' shapes, the parameters and the FLOPs
    batch: int

    @property
    def name(self) -> str:
        return self.path.stem

    def has_layer(self, *types: str) -> bool:
        return any(layer["type"] in types for layer in self.facts["layers"])

    @property
    def attends(self) -> bool:
        return self.has_layer("attention", "transformer")

    @property
    def is_recurrent(self) -> bool:
        return self.has_layer("lstm", "gru")

    @property
    def step_flops(self) -> float:
        return float(self.facts["training_flops"] * self.batch)

    @property
    def is_small(self) -> bool:
        return self.step_flops < SMALL_STEP_FLOPS

    @property
    def is_bf16(self) -> bool:
        return self.config.get("precision") == "bf16"


def find_configs(words: list[str]) -> list[Path]:
    """Each word is a suite, a net in a suite, or the path of a config. No word means every net."""
    known = sorted(FOLDER.glob("*/*.yaml"))
    found = []
    for word in words:
        matches = [path for path in known if word in (path.stem, path.parent.name)]
        if not matches and not Path(word).is_file():
            raise LookupError(f"there is no suite, net or file '{word}'")
        found += matches or [Path(word).resolve()]
    return list(dict.fromkeys(found)) or known


def merged(base: Record, changes: Record) -> Record:
    result = dict(base)
    for key, value in changes.items():
        both_maps = isinstance(value, dict) and isinstance(base.get(key), dict)
        result[key] = merged(base[key], value) if both_maps else value
    return {key: value for key, value in result.items() if value is not None}


def read_config(path: Path) -> Record:
    config = yaml.safe_load(path.read_bytes())
    parent = config.pop("extends", None)
    return merged(read_config(path.parent / parent) if parent else {}, config)


def check(path: Path, *overrides: str) -> Record:
    command = [NNTRAIN, "check", str(path), *overrides, "--json"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise Refused(done.stderr.strip() or f"exit status {done.returncode}")
    return dict(json.loads(done.stdout.splitlines()[-1]))


def load_net(path: Path, batch: int | None = None) -> Net:
    facts, config = check(path), read_config(path)
    return Net(path, config, facts, batch or config.get("train", {}).get("batch_size", 32))
