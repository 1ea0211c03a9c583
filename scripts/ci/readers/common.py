"""Running nntrain, and holding an exported model against `predict`."""

import csv
import json
import os
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime

ROOT = Path(__file__).resolve().parents[3]
TOLERANCE = 1e-4
ROWS = 5

Check = tuple[str, Callable[[Path], None]]
Json = dict[str, Any]


def nntrain(*words: str | Path) -> list[Json]:
    """Runs a command on the CPU, and returns its events."""
    command = [os.environ["NNTRAIN"], *map(str, words), "device=cpu", "threads=1", "--json"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, f"{' '.join(command)}\n{result.stderr}"
    return [json.loads(line) for line in result.stdout.splitlines()]


def train(folder: Path, config: Json) -> Path:
    (folder / "given.yaml").write_text(json.dumps(config))
    nntrain("train", folder / "given.yaml", "--out", folder / "run")
    return folder / "run"


class Exported:
    """One output of a run, as ONNX."""

    def __init__(self, run: Path, output: str) -> None:
        path = run.parent / "model.onnx"
        nntrain("export", run, "--output", output, "-o", path)
        onnx.checker.check_model(path, full_check=True)
        self.is_random = any("Random" in node.op_type for node in onnx.load(path).graph.node)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self.session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        self.metadata = self.session.get_modelmeta().custom_metadata_map
        self.fields = {item["name"]: item for item in json.loads(self.metadata["nntrain.fields"])}
        self.output = output

    def __call__(self, inputs: dict[str, np.ndarray]) -> np.ndarray:
        return self.session.run([self.output], inputs)[0]


def invent_table(rng: np.random.Generator, field: Json, rows: int, path: Path) -> np.ndarray:
    """Writes a table, and returns its rows with a column for each word of a column of strings."""
    cells, numbers = [], []
    for column in field["columns"]:
        if "words" in column:
            chosen = rng.integers(len(column["words"]), size=rows)
            cells.append([column["words"][index] for index in chosen])
            numbers.append(np.eye(len(column["words"]))[chosen])
        else:
            values = rng.uniform(1, 100, rows).round(2)
            cells.append(values.tolist())
            numbers.append(values[:, None])
    with path.open("w", newline="") as file:
        heading = [column["name"] for column in field["columns"]]
        csv.writer(file).writerows([heading, *zip(*cells, strict=True)])
    return np.hstack(numbers).astype(np.float32)


def invent(
    rng: np.random.Generator, field: Json, shape: list[int], folder: Path
) -> tuple[np.ndarray, Path]:
    """Samples of a field: as the ONNX model takes them, and as a file for `predict`."""
    if "columns" in field and "classes" not in field:
        path = folder / f"new-{field['name']}.csv"
        if len(shape) == 1:
            return invent_table(rng, field, ROWS, path), path
        # A series' samples are the windows of its table.
        lookback = shape[0]
        table = invent_table(rng, field, lookback + ROWS - 1, path)
        return np.stack([table[row : row + lookback] for row in range(ROWS)]), path
    size = (ROWS, *shape)
    if "classes" in field:
        classes = field["classes"]
        labels = np.arange(classes) if isinstance(classes, int) else np.array(classes)
        values = rng.integers(len(labels), size=size)
        saved = values if "tokens" in field else labels[values]
    elif field["bytes"]:
        saved = values = rng.integers(256, size=size, dtype=np.uint8)
    else:
        saved = values = rng.standard_normal(size, dtype=np.float32)
        if "fills" in field:
            values.flat[::3] = np.nan
    path = folder / f"new-{field['name']}.npy"
    np.save(path, saved)
    return values, path


def compare(run: Path, output: str) -> bool:
    """Checks one output. False if it draws noise, so that only its shape could be checked."""
    model = Exported(run, output)
    rng = np.random.default_rng(1)
    inputs, flags = {}, []
    for given in model.session.get_inputs():
        if given.name in model.fields:
            field = model.fields[given.name]
            inputs[given.name], path = invent(rng, field, given.shape[1:], run.parent)
            flags += ["--input", f"{given.name}={path}"]
    if not inputs:
        inputs, flags = {"count": np.array([ROWS])}, ["--count", str(ROWS)]
    rows = nntrain("predict", run, *flags, "--output", output, "-o", run.parent / "wanted.npy")
    wanted = np.load(run.parent / "wanted.npy")
    found = model(inputs)
    assert found.shape == wanted.shape, f"{output}: {found.shape}, not {wanted.shape}"
    assert np.isfinite(found).all(), output
    if model.is_random:
        return False
    np.testing.assert_allclose(found, wanted, TOLERANCE, TOLERANCE, err_msg=output)
    assert np.ptp(wanted, axis=0).max() > 10 * TOLERANCE, f"{output} is too even to tell by"
    alone = model({name: values[:1] for name, values in inputs.items()})
    np.testing.assert_allclose(alone, wanted[:1], TOLERANCE, TOLERANCE, err_msg=output)
    if "label" in rows[0]:
        labels = json.loads(model.metadata["labels"])
        assert [labels[index] for index in found.argmax(axis=1)] == [row["label"] for row in rows]
    return True
