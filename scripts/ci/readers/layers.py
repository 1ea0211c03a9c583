"""Every layer, function and kind of preprocessing, exported by itself."""

import re
from functools import partial
from pathlib import Path

import numpy as np
import yaml

from readers.common import ROOT, Check, Exported, Json, compare, nntrain, train

# A row of the table in tests/model/layers.c: its type, why, options, inputs and the layers before.
ROW = r'\{"(\w+)",\s*"[^"]*",\s*"([^"]*)",\s*(?:\.inputs = )?ON_(\w+)(?:,\s*"([^"]*)")?\}'
JOINT = "flow(concat(y, x))"
FAKE = "critic(maker(randn(3)))"
# How each is trained, how it makes a sample of a code, and the means of the data that it imitates.
SAMPLERS: dict[str, tuple[Json, str, list[int]]] = {
    "flow": (
        {"loss": f"normal_nll({JOINT}) - logdet({JOINT})"},
        "inverse(flow, {})",
        [-500, 10, 1000],
    ),
    "GAN": (
        {
            "phases": [
                {"name": "d", "update": ["critic"], "loss": f"mean({FAKE} - critic(x))"},
                {"name": "g", "update": ["maker"], "loss": f"-mean({FAKE})"},
            ]
        },
        "maker({})",
        [10, 1000],
    ),
    "decoder": ({"loss": "mse(maker(concat(x, y)), x)"}, "maker({})", [10, 1000]),
}


def table_rows(*inputs: str) -> list[str]:
    """The layers that the C tests run on those inputs, so that a new layer needs no case here."""
    text = (ROOT / "tests" / "model" / "layers.c").read_text()
    for name, value in re.findall(r'^#define (\w+) (".*")$', text, re.MULTILINE):
        text = re.sub(rf"\b{name}\b", value, text)
    return [
        f"{before or '{type: expr, value: a}'}, {{type: {kind}, {options}}}"
        for kind, options, takes, before in re.findall(ROW, text)
        if takes in inputs
    ]


# Each follows a layer named `a`, of four channels: first an image, then a vector.
ON_BOTH = table_rows("ANY")
ON_IMAGES = [
    *table_rows("IMAGE", "IMAGES"),
    "{type: conv_transpose, filters: 2, kernel: 2, padding: [1, 0], dilation: [2, 3]}",
    "{type: max_pool, size: 3, stride: 2, padding: 1}",
    "{type: avg_pool, size: 2, padding: same}",
    "{type: expr, value: 'cross_entropy(a, softmax(a^2)) + a'}",
    "{type: expr, value: 'matmul(softmax(matmul(a, transpose(a)) / 2), a)'}",
    "{type: expr, value: 'matmul(a[0, 0, :], transpose(a)) + matmul(a, a[1, 1, :])'}",
    "{type: expr, value: 'permute(reshape(a, 35, 2, -1), 1, 2, 0)'}",
    "{type: expr, value: 'concat(a[3:, ::4, 1], a[0, ..., 1:3], axis=0)'}",
    "{type: expr, value: 'a - mean(a, axis=[0, 2], keepdims=true) + max(a, axis=0)'}",
]
EXPRESSIONS = [
    "exp(a) + log(abs(a) + 0.5) + sqrt(a^2 + 1) + cos(a) * sin(a)",
    "a * floor(a + 0.5) - (abs(a) + 9)^1.5 / 9 + 2^a - a^3 / (3 + a^4)",
    "min(a, 0.1) + max(a, -a, 0.3) + clamp(a, -0.2, 0.4) + max(a) * min(a)",
    "sum(a) / 9 + mean(a) * stop_grad(a) + a",
    "layer_norm(a) + rms_norm(a, 0.1)",
    "concat(a[2:], 1, a[:1], mean(a))",
    "matmul(a, [[1, 2], [0, -1], [0.5, 0], [1, 1]])",
    "a * one_hot(y) + original(y)",
    "a * one_hot(argmax(a)) + a^2 * argmin(a, 0, keepdims=true)",
    "where(a > 0.1, a^2, -a) + a * (a <= 0) + (a >= 0.3) * (y != 1) + (a < 0) * (y == 2)",
    "mse(a, a^2) + mae(a, 0.1) + huber(a, 0, 0.3) + bce(a, sigmoid(-a))",
    "(kl_normal(a[:2], a[2:]) + normal_nll(a)) / 50",
    "logdet(flow(a)) / 20 + inverse(flow, a)",
]
ON_BOTH += [f"{{type: expr, value: '{value}'}}" for value in EXPRESSIONS]
ON_VECTORS = [
    *table_rows("VECTOR"),
    "{type: expr, value: 'cross_entropy(a, y, 0.1) + a * accuracy(a, y) + top_k(a, y, 2)'}",
    "{type: expr, value: 'matmul([[1, 2, 0, -1], [0.5, 0, 1, 1]], a) + matmul(a, a)'}",
]
# These are in no graph that is exported.
WHOLE_SPLIT = {"auc", "f1", "precision", "recall", "iou", "dice", "rmse", "r2", "perplexity"}
NOISE = "concat(randn(1), randn(1), rand(1))"


def small_config(folder: Path, x: np.ndarray, layers: str) -> Json:
    """A few large steps, which take every weight and statistic away from where it starts."""
    np.save(folder / "x.npy", x)
    np.save(folder / "y.npy", np.arange(len(x)) % 4)
    config: Json = {
        "data": {"train": {"x": "x.npy", "y": "y.npy"}, "fields": {"y": {"classes": 4}}},
        "model": yaml.safe_load(f"[{layers}]"),
        "loss": "mse(output, 0.3)",
        "optimizer": {"type": "adam", "lr": 0.05},
        "train": {"steps": 3, "batch_size": 4},
    }
    if "flow" in layers:
        config["networks"] = {"flow": {"layers": ["act_norm", {"type": "coupling", "hidden": 3}]}}
    if "vector" in layers:
        np.save(folder / "vector.npy", x.reshape(len(x), -1)[:, :3])
        config["data"]["train"]["vector"] = "vector.npy"
    return config


def check_layers(layers: str, shape: tuple[int, ...], folder: Path) -> None:
    first = "type: conv, filters: 4, kernel: 1" if len(shape) == 3 else "type: dense, units: 4"
    x = np.random.default_rng(0).standard_normal((8, *shape), dtype=np.float32)
    config = small_config(folder, x, f"{{{first}, name: a}}, {layers}")
    assert compare(train(folder, config), "output")


def check_coverage(_: Path) -> None:
    cases = " ".join([*ON_BOTH, *ON_IMAGES, *ON_VECTORS, NOISE])
    for folder, pattern in {"layers": r"type: {}\b", "functions": r"\b{}\("}.items():
        listing = (ROOT / "src" / "model" / folder / "list.def").read_text()
        names = re.findall(r"^[A-Z]+\((\w+)\)", listing, re.MULTILINE)
        names = [name for name in names if name not in WHOLE_SPLIT]
        absent = [name for name in names if not re.search(pattern.format(name), cases)]
        assert names and not absent, f"these {folder} have no case: {absent}"


def check_image_preprocessing(folder: Path) -> None:
    x = np.random.default_rng(0).integers(256, size=(8, 5, 7, 3), dtype=np.uint8)
    config = small_config(folder, x, "flatten, {type: dense, units: 2}")
    config["data"]["fields"]["x"] = {"transpose": True, "invert": True, "standardize": True}
    assert compare(train(folder, config), "output")


def check_views(layers: str, folder: Path) -> None:
    x = np.random.default_rng(0).standard_normal((8, 5, 7, 3), dtype=np.float32)
    config = small_config(folder, x, f"{{type: conv, filters: 4, kernel: 3, padding: 1}}, {layers}")
    config["test_augment"] = ["flip", "translate"]
    assert compare(train(folder, config), "output")


def check_gaps_and_units(folder: Path) -> None:
    rng = np.random.default_rng(0)
    x = rng.normal(1, 2, (8, 4))
    x[1, 2] = np.nan
    config = small_config(folder, x, "{type: dense, units: 2}")
    np.save(folder / "y.npy", rng.normal([100, -5], [20, 0.5], (8, 2)))
    config["data"]["fields"] = {"x": {"standardize": True}, "y": {"standardize": True}}
    config["data"]["missing"] = "mean"
    config["loss"] = "mse"
    assert compare(train(folder, config), "output")


def check_units_of_samples(objective: Json, drawn: str, means: list[int], folder: Path) -> None:
    """The field `code` stands in for the noise, so that the values can be compared."""
    rng = np.random.default_rng(0)
    arrays = {
        "x": rng.normal([10, 1000], [1, 100], (64, 2)),
        "y": rng.normal(-500, 10, (64, 1)),
        "code": rng.standard_normal((64, 3)),
    }
    for name, values in arrays.items():
        np.save(folder / f"{name}.npy", values)
    coupling = {"type": "coupling", "hidden": 4}
    config = {
        "data": {
            "train": {name: str(folder / f"{name}.npy") for name in arrays},
            "fields": {"x": {"standardize": True}, "y": {"standardize": True}},
        },
        "networks": {
            "maker": [{"type": "dense", "units": 2}],
            "critic": [{"type": "dense", "units": 1}],
            "flow": [coupling, {"type": "householder"}, coupling],
        },
        "outputs": {"steady": drawn.format("code"), "drawn": drawn.format("randn(3)")},
        **objective,
    }
    run = train(folder, config)
    assert compare(run, "steady")
    draws = Exported(run, "drawn")({"count": np.array([10_000])})
    np.testing.assert_allclose(draws.mean(axis=0), means, rtol=0.1)


def check_drafted_table(folder: Path) -> None:
    """Bins, gaps and vectors are encoded by the model, and a date as the manual says."""
    rng = np.random.default_rng(0)
    numbers = rng.normal(50, 20, (40, 5)).round(1)
    numbers[::5, 0] = np.nan
    days = rng.integers(28, size=40)
    lines = [
        f"{row[0]},2024-01-{day + 1:02},{' '.join(map(str, row[1:]))},{'uv'[day % 2]},{day}"
        for row, day in zip(numbers, days, strict=True)
    ]
    table = folder / "rows.csv"
    table.write_text("\n".join(["size,date,curve,kind,target", *lines, ""]))
    data = {"path": str(table), "fields": {"x": {"standardize": True, "bins": 4}}}
    run = train(folder, {"data": data, "model": [{"type": "dense", "units": 1}], "loss": "mse"})
    nntrain("predict", run, table, "-o", folder / "wanted.npy")
    model = Exported(run, "output")
    fitted = model.fields["x"]["columns"][1]["fitted"]
    trend = (1704067200 + 86400 * days - fitted[1]) / fitted[2]
    week = 2 * np.pi * (days + 1) / 7  # The year began on a Monday.
    date = np.stack([trend, np.sin(week), np.cos(week)], axis=1)
    given = np.hstack([numbers[:, :1], date, numbers[:, 1:], np.eye(2)[days % 2]])
    found = model({"x": given.astype(np.float32)})
    np.testing.assert_allclose(found, np.load(folder / "wanted.npy"), 1e-4, 1e-4)


def check_padded_steps(folder: Path) -> None:
    """With two tokens, of which one is padding, the samples have many lengths."""
    layers = """{type: embedding, size: 4, padding: 0},
        {type: lstm, units: 3, bidirectional: true}, {type: max_pool1d, padding: same},
        {type: gru, units: 3, bidirectional: true, output: last}"""
    config = small_config(folder, np.random.default_rng(0).integers(2, size=(8, 7)), layers)
    assert compare(train(folder, config), "output")


def check_noise(folder: Path) -> None:
    config = small_config(folder, np.eye(4), "{type: dense, units: 2}")
    config["outputs"] = {"noise": NOISE}
    draws = Exported(train(folder, config), "noise")({"count": np.array([100_000])})
    np.testing.assert_allclose(draws.mean(axis=0), [0, 0, 0.5], atol=0.03)
    np.testing.assert_allclose(np.cov(draws.T), np.diag([1, 1, 1 / 12]), atol=0.03)


def checks() -> list[Check]:
    found: list[Check] = [
        ("layer coverage", check_coverage),
        ("image preprocessing", check_image_preprocessing),
        ("gaps and units", check_gaps_and_units),
        ("a drafted table", check_drafted_table),
        ("padded steps", check_padded_steps),
        ("noise", check_noise),
        ("views of classes", partial(check_views, "flatten, {type: dense, units: 3}, softmax")),
        ("views of a mask", partial(check_views, "sigmoid")),
    ]
    found += [
        (f"units of a {kind}'s samples", partial(check_units_of_samples, *case))
        for kind, case in SAMPLERS.items()
    ]
    for shape, cases in [((5, 7, 3), ON_BOTH + ON_IMAGES), ((3,), ON_BOTH + ON_VECTORS)]:
        found += [
            (f"layer {case} on {shape}", partial(check_layers, case, shape)) for case in cases
        ]
    return found
