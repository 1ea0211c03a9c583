"""A run directory, as TensorBoard, safetensors and Pillow read it."""

import io
import json
from pathlib import Path

import numpy as np
from PIL import Image
from safetensors import safe_open
from safetensors.numpy import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from readers.common import ROOT, Check, nntrain, train

CONFIG = {
    "data": {"path": str(ROOT / "data" / "mnist-sample"), "limit": 32},
    "model": [
        {"type": "conv", "filters": 3, "kernel": 4, "stride": 4},
        "batch_norm",
        "flatten",
        {"type": "dense", "units": "classes"},
    ],
    "loss": "cross_entropy",
    "metrics": ["accuracy"],
    "optimizer": {"type": "adam", "lr": 0.01},
    "train": {"epochs": 4, "batch_size": 16},
    "callbacks": {"checkpoint": {"every": "1 epoch"}, "sample": {"output": "conv1", "count": 4}},
}


def logged_scalars(run: Path) -> dict[str, list[tuple[int, float]]]:
    """What TensorBoard should show, going by metrics.jsonl."""
    scalars: dict[str, list[tuple[int, float]]] = {}
    for event in map(json.loads, (run / "metrics.jsonl").read_text().splitlines()):
        for key in {"loss", "accuracy", "lr", "samples_per_second"} & event.keys():
            tag = f"{key}/{event.get('split', 'train')}" if key in ("loss", "accuracy") else key
            scalars.setdefault(tag, []).append((event["step"], float(np.float32(event[key]))))
    return scalars


def compare_board(run: Path, picture_steps: list[int]) -> None:
    # Left to itself, the reader would hide records that a resume should have cut.
    board = EventAccumulator(str(run), {"images": 0}, purge_orphaned_data=False).Reload()
    tags = board.Tags()["scalars"]
    found = {tag: [(point.step, point.value) for point in board.Scalars(tag)] for tag in tags}
    assert "accuracy/test" in found and found == logged_scalars(run), found
    pictures = board.Images("conv1")
    assert [picture.step for picture in pictures] == picture_steps
    for picture in pictures:
        image = Image.open(io.BytesIO(picture.encoded_image_string))
        assert image.size == (picture.width, picture.height)
        assert image.tobytes() == Image.open(run / f"sample-{picture.step}.png").tobytes()


def check_tensorboard(folder: Path) -> None:
    run = train(folder, CONFIG)
    compare_board(run, [2, 4, 6, 8])
    rewind = [f"--resume={run / 'step-4.safetensors'}", "--out", str(run), "train.epochs=3"]
    nntrain("train", folder / "given.yaml", *rewind)
    compare_board(run, [2, 4, 6])


def check_safetensors(folder: Path) -> None:
    run = train(folder, CONFIG)
    checkpoints = list(run.glob("*.safetensors"))
    assert len(checkpoints) == 4
    for path in checkpoints:
        with safe_open(path, "numpy") as file:
            assert file.metadata()["nntrain.format"] == "2"
            assert file.get_tensor("conv1.weight").shape == (3, 1, 4, 4)
    nntrain("export", run, "-o", folder / "plain.safetensors")
    plain = load_file(folder / "plain.safetensors")
    whole = load_file(run / "last.safetensors")
    assert plain.keys() == {name for name in whole if not name.startswith("optimizer.")}
    for name, tensor in plain.items():
        np.testing.assert_array_equal(tensor, whole[name], strict=True)


def checks() -> list[Check]:
    return [("tensorboard", check_tensorboard), ("safetensors", check_safetensors)]
