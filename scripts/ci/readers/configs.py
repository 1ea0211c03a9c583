"""Every output of every shipped config, trained for a moment."""

import shutil
from functools import partial
from pathlib import Path

import numpy as np
import yaml

from readers.common import ROOT, Check, compare, nntrain

SHIPPED_DATA = ["mnist-sample", "scores", "auto-mpg.csv"]
BRIEFLY = ["train.epochs=null", "train.steps=2", "train.batch_size=4"]

# The config whose run another starts from.
BEFORE = {"ising_encoder": "ising_gan"}
# Overrides for the configs that are too large to train here, even for a moment.
SMALLER = {
    "ett_forecast": ["vars.lookback=8", "vars.horizon=4", "data.series.splits=[30, 15, 15]"],
    "gpt2": ["data.text.window=8", "model.blocks.repeat=1", "model.tokens.size=24"],
    "shakespeare_gpt": ["vars.depth=1", "vars.window=16"],
}
# Where every output of a network draws noise, the same network on a code that is not random.
WITHOUT_NOISE = {
    "banana_hint": "inverse(flow, concat(x, y))",
    "ising_gan": f"generator(one_hot(y), {np.linspace(-2, 2, 100).round(2).tolist()})",
    "mnist_vae": "decoder(mu)",
}


def lay_out(folder: Path) -> None:
    """A copy of the configs, with small stand-ins for the data sets that are not shipped."""
    shutil.copytree(ROOT / "configs", folder / "configs")
    data = folder / "data"
    (data / "ising").mkdir(parents=True)
    for name in SHIPPED_DATA:
        (data / name).symlink_to(ROOT / "data" / name)
    rng = np.random.default_rng(0)
    labels = np.arange(20) % 10
    for name, shape in {"cifar10": (32, 32, 3), "fashion-mnist": (28, 28)}.items():
        images = rng.integers(256, size=(20, *shape), dtype=np.uint8)
        with (data / name).open("wb") as file:
            np.savez(file, x_train=images, y_train=labels)
    (data / "shakespeare").symlink_to(ROOT / "README.md")
    (data / "sensors").mkdir()
    np.save(data / "sensors" / "x_train.npy", rng.standard_normal((20, 128, 9), dtype=np.float32))
    np.save(data / "sensors" / "y_train.npy", labels % 6)
    hours = np.datetime64("2016-07-01T00:00") + np.arange(60) * np.timedelta64(1, "h")
    rows = [",".join(map(str, [hour, *rng.standard_normal(7).round(3)])) for hour in hours]
    (data / "ETTh1.csv").write_text("\n".join(["date,a,b,c,d,e,f,OT", *rows, ""]))
    (data / "openwebtext").mkdir()
    rng.integers(50257, size=99, dtype=np.uint16).tofile(data / "openwebtext" / "train.bin")
    np.save(data / "ising" / "spins.npy", rng.choice(np.int8([-1, 1]), (20, 28, 28, 1)))
    np.save(data / "ising" / "temperatures.npy", (1.8 + labels / 10).round(1))


def train_shipped(folder: Path, name: str) -> Path:
    run = folder / "runs" / name
    added = [f"outputs.steady={WITHOUT_NOISE[name]}"] if name in WITHOUT_NOISE else []
    added += SMALLER.get(name, [])
    nntrain("train", folder / "configs" / f"{name}.yaml", *BRIEFLY, *added, "--out", run)
    return run


def check_config(name: str, folder: Path) -> None:
    lay_out(folder)
    if name in BEFORE:
        train_shipped(folder, BEFORE[name])
    run = train_shipped(folder, name)
    config = yaml.safe_load((run / "config.yaml").read_text())
    outputs = [*config.get("outputs", {}), *(["output"] if "model" in config else [])]
    compared = [output for output in outputs if compare(run, output)]
    assert compared, "every output draws noise; add one that does not to WITHOUT_NOISE"


def checks() -> list[Check]:
    names = sorted(path.stem for path in (ROOT / "configs").glob("*.yaml"))
    return [(f"config {name}", partial(check_config, name)) for name in names]
