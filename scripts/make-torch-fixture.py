#!/usr/bin/env python3
"""Writes tests/program/torch.safetensors: small training runs made by PyTorch, in float64.

Each case has its config in the metadata, and the tensors CASE/x, CASE/y, CASE/before/NAME,
CASE/after/NAME, CASE/rates and CASE/losses. Seven samples in batches of three end each epoch with
a batch of one.

Also writes tests/cli/torch_digits.safetensors: a state_dict as a PyTorch user would save it, with
its loss and accuracy on the MNIST sample's test split in the metadata.

And tests/cli/exported: a checkpoint that ./nntrain trains, some images, and what PyTorch makes of
those with the checkpoint's export.
"""

import gzip
import hashlib
import json
import math
import shutil
import subprocess
import tempfile
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from safetensors.torch import load_file, save_file
from torch import Tensor, nn, optim
from torch.optim import lr_scheduler as schedules

ROOT = Path(__file__).resolve().parent.parent
SAMPLES, BATCH, EPOCHS, CLASSES = 7, 3, 3, 3
STEPS = EPOCHS * math.ceil(SAMPLES / BATCH)


def chain(**layers: nn.Module) -> nn.Module:
    return nn.Sequential(OrderedDict(layers))


class Apply(nn.Module):
    def __init__(self, function: Callable[[Tensor], Tensor]) -> None:
        super().__init__()
        self.function = function

    def forward(self, x: Tensor) -> Tensor:
        return self.function(x)


class Residual(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(2, 4, 3, stride=2, padding=1)
        self.shortcut = chain(conv1=nn.Conv2d(2, 4, 1, stride=2))

    def forward(self, x: Tensor) -> Tensor:
        return F.gelu(self.conv1(x) + self.shortcut(x))


def mlp() -> nn.Module:
    return chain(dense1=nn.Linear(4, 5), tanh=nn.Tanh(), dense2=nn.Linear(5, CLASSES))


def sgd(model: nn.Module) -> optim.Optimizer:
    return optim.SGD(model.parameters(), lr=0.1)


def decaying(model: nn.Module) -> list[dict[str, Any]]:
    """Parameter groups in which weight decay skips vectors."""
    return [
        {"params": [p for p in model.parameters() if p.ndim > 1]},
        {"params": [p for p in model.parameters() if p.ndim == 1], "weight_decay": 0},
    ]


def groups(model: Any) -> list[dict[str, Any]]:
    return [
        {"params": model.dense1.parameters(), "lr": 0.002, "weight_decay": 0.3},
        {"params": [model.dense2.weight]},
        {"params": [model.dense2.bias], "weight_decay": 0},
    ][::-1]


def warm_cosine(step: int) -> float:
    if step < 3:
        return (step + 1) / 3
    return 0.1 + 0.9 * (1 + math.cos(math.pi * (step - 3) / (STEPS - 3))) / 2


def regression_losses(out: Tensor, y: Tensor) -> Tensor:
    normal = torch.distributions.Normal
    kl = torch.distributions.kl_divergence(normal(out, (out * y).exp()), normal(0.0, 1.0))
    return (
        F.mse_loss(out, y)
        + F.l1_loss(out, y)
        + F.huber_loss(out, y, delta=0.5)
        + F.binary_cross_entropy_with_logits(out, y.abs())
        + 0.1 * kl.sum(1).mean()
        - 0.1 * normal(0.0, 1.0).log_prob(out).sum(1).mean()
    )


MLP = "model: [{type: dense, units: 5, activation: tanh}, {type: dense, units: 3}]\n"
CLASSIFY = "loss: cross_entropy\n"
SGD = "optimizer: {type: sgd, lr: 0.1}\n"


@dataclass
class Case:
    config: str
    model: nn.Module = field(default_factory=mlp)
    shape: tuple[int, ...] = (4,)  # channels last; () is a class index
    optimizer: Callable[[nn.Module], optim.Optimizer] = sgd
    schedule: Callable[[optim.Optimizer], Any] = lambda o: schedules.LambdaLR(o, lambda _: 1)
    loss: Callable[[Tensor, Tensor], Tensor] = F.cross_entropy
    regression: bool = False
    clip_norm: float = math.inf
    accumulate: int = 1
    ema: float = 0


def optimizer_cases() -> dict[str, Case]:
    def case(options: str, **rest: Any) -> Case:
        return Case(f"{MLP}{CLASSIFY}optimizer: {{{options}}}\n", **rest)

    return {
        "sgd_step": case(
            "type: sgd, lr: 0.1, momentum: 0.9, weight_decay: 0.1,"
            " schedule: {type: step, every: 2 steps, factor: 0.5}",
            optimizer=lambda m: optim.SGD(decaying(m), 0.1, momentum=0.9, weight_decay=0.1),
            schedule=lambda o: schedules.StepLR(o, 2, 0.5),
        ),
        "nesterov_linear_clipped": case(
            "type: sgd, lr: 0.1, momentum: 0.8, nesterov: true, clip_norm: 0.7, schedule: linear",
            optimizer=lambda m: optim.SGD(m.parameters(), 0.1, momentum=0.8, nesterov=True),
            schedule=lambda o: schedules.LinearLR(o, 1, 0, STEPS),
            clip_norm=0.7,
        ),
        "adam_cosine": case(
            "type: adam, lr: 0.02, weight_decay: 0.1, schedule: {type: cosine, min_lr: 0.001}",
            optimizer=lambda m: optim.Adam(decaying(m), 0.02, weight_decay=0.1),
            schedule=lambda o: schedules.CosineAnnealingLR(o, STEPS, 0.001),
        ),
        "adamw_one_cycle_groups": case(
            "type: adamw, lr: 0.05, betas: [0.5, 0.9], schedule: one_cycle,"
            " groups: [{match: dense1, lr: 0.002, weight_decay: 0.3}]",
            optimizer=lambda m: optim.AdamW(groups(m), 0.05, betas=(0.5, 0.9)),
            schedule=lambda o: schedules.OneCycleLR(
                o, [0.05, 0.05, 0.002], STEPS, cycle_momentum=False
            ),
        ),
        "rmsprop_warmup": case(
            "type: rmsprop, momentum: 0.5,"
            " schedule: {type: cosine, warmup: 1 epoch, min_lr: 0.001}",
            optimizer=lambda m: optim.RMSprop(m.parameters(), momentum=0.5),
            schedule=lambda o: schedules.LambdaLR(o, warm_cosine),
        ),
        "adam_accumulate_ema": case(
            "type: adam, lr: 0.02, schedule: constant",
            optimizer=lambda m: optim.Adam(m.parameters(), 0.02),
            accumulate=2,
            ema=0.7,
        ),
    }


def layer_cases() -> dict[str, Case]:
    return {
        "conv_batch_norm": Case(
            "model: [{type: conv, filters: 4, kernel: 3, padding: same},"
            " {type: batch_norm, activation: relu}, max_pool, flatten,"
            " {type: dense, units: 3, activation: softmax}]\n" + CLASSIFY + SGD,
            chain(
                conv1=nn.Conv2d(2, 4, 3, padding="same"),
                batch_norm1=nn.BatchNorm2d(4),
                rest=nn.Sequential(nn.ReLU(), nn.MaxPool2d(2), nn.Flatten()),
                dense1=nn.Linear(24, CLASSES),
            ),
            (6, 5, 2),
        ),
        "windows": Case(
            "model: [{type: conv, filters: 4, kernel: [2, 3], dilation: [1, 2], groups: 2,"
            " padding: same, activation: elu}, {type: group_norm, groups: 2},"
            " {type: avg_pool, size: 3, stride: 2, padding: 1},"
            " {type: conv_transpose, filters: 6, kernel: 3, stride: 2, padding: same, groups: 2,"
            " activation: silu}, {type: max_pool, size: 3, stride: [1, 2], padding: 1},"
            " global_avg_pool, {type: dense, units: 3}]\n"
            "loss: cross_entropy(output, y, 0.2)\n" + SGD,
            chain(
                conv1=nn.Conv2d(2, 4, (2, 3), dilation=(1, 2), groups=2, padding="same"),
                elu=nn.ELU(),
                group_norm1=nn.GroupNorm(2, 4),
                avg_pool=nn.AvgPool2d(3, 2, 1),
                conv_transpose1=nn.ConvTranspose2d(4, 6, 3, 2, 1, output_padding=1, groups=2),
                silu=nn.SiLU(),
                max_pool=nn.MaxPool2d(3, (1, 2), 1),
                mean=Apply(lambda x: x.mean((2, 3))),
                dense1=nn.Linear(6, CLASSES),
            ),
            (6, 5, 2),
            loss=lambda out, y: F.cross_entropy(out, y, label_smoothing=0.2),
        ),
        "embedding_residual": Case(
            "model: [{type: embedding, size: 12}, layer_norm, {type: reshape, shape: [3, 2, 2]},"
            " upsample, {type: residual, activation: gelu,"
            " layers: [{type: conv, filters: 4, kernel: 3, stride: 2, padding: same}],"
            " shortcut: [{type: conv, filters: 4, kernel: 1, stride: 2}]},"
            " softplus, global_max_pool, {type: dense, units: 3, activation: log_softmax}]\n"
            + CLASSIFY
            + SGD,
            chain(
                embedding1=nn.Embedding(CLASSES, 12),
                layer_norm1=nn.LayerNorm(12),
                shape=nn.Sequential(nn.Unflatten(1, (2, 3, 2)), nn.Upsample(scale_factor=2)),
                residual1=Residual(),
                pool=Apply(lambda x: F.softplus(x).amax((2, 3))),
                dense1=nn.Linear(4, CLASSES),
            ),
            (),
        ),
        "regression_losses": Case(
            "model: [{type: dense, units: 5, activation: {type: leaky_relu, slope: 0.2}},"
            " {type: dense, units: 3}]\n"
            "loss: mse + mae + huber(output, y, 0.5) + bce(sigmoid(output), abs(y))"
            " + 0.1 * kl_normal(output, output * y) + 0.1 * normal_nll(output)\n" + SGD,
            chain(dense1=nn.Linear(4, 5), leaky=nn.LeakyReLU(0.2), dense2=nn.Linear(5, 3)),
            loss=regression_losses,
            regression=True,
        ),
    }


def weights_of(model: nn.Module, stage: str) -> dict[str, Tensor]:
    tensors = model.state_dict().items()
    return {f"{stage}/{name}": t.float() for name, t in tensors if t.is_floating_point()}


def train(case: Case) -> dict[str, Tensor]:
    x = torch.randn(SAMPLES, *case.shape) if case.shape else torch.randint(CLASSES, (SAMPLES,))
    y = torch.rand(SAMPLES, 3) * 2 - 1 if case.regression else torch.randint(CLASSES, (SAMPLES,))
    tensors = {"x": x.float(), "y": y.float()}
    x, y = (t.double() if t.is_floating_point() else t for t in (x, y))
    x = x.permute(0, 3, 1, 2) if x.ndim == 4 else x
    model = case.model.double()
    tensors |= weights_of(model, "before")

    optimizer = case.optimizer(model)
    schedule = case.schedule(optimizer)
    average = optim.swa_utils.get_ema_multi_avg_fn(case.ema)
    averaged = optim.swa_utils.AveragedModel(model, multi_avg_fn=average)
    rates, total = [], 0.0
    for _ in range(EPOCHS):
        for rows in torch.arange(SAMPLES).split(BATCH * case.accumulate):
            optimizer.zero_grad()
            loss = case.loss(model(x[rows]), y[rows])
            loss.backward()
            nn.utils.clip_grad_norm_(model.parameters(), case.clip_norm)
            rates.append(optimizer.param_groups[0]["lr"])
            optimizer.step()
            schedule.step()
            averaged.update_parameters(model)
            total += loss.item() * len(rows)
    final = averaged.module.eval()
    losses = [total / (EPOCHS * SAMPLES), case.loss(final(x), y).item()]
    tensors |= {"rates": torch.tensor(rates), "losses": torch.tensor(losses)}
    return tensors | weights_of(final, "after")


def read_digits(split: str) -> tuple[Tensor, Tensor]:
    def read(name: str, header: int) -> Tensor:
        packed = (ROOT / "data" / "mnist-sample" / f"{split}-{name}-ubyte.gz").read_bytes()
        return torch.frombuffer(bytearray(gzip.decompress(packed)[header:]), dtype=torch.uint8)

    return read("images-idx3", 16).reshape(-1, 1, 28, 28) / 255, read("labels-idx1", 8).long()


def save_digit_classifier(path: Path) -> None:
    model = chain(
        conv1=nn.Conv2d(1, 4, 5, stride=4),
        batch_norm1=nn.BatchNorm2d(4),
        rest=nn.Sequential(nn.ReLU(), nn.Flatten()),
        dense1=nn.Linear(4 * 6 * 6, 10),
    )
    optimizer = optim.Adam(model.parameters(), 0.02)
    x, y = read_digits("train")
    for images, labels in zip(x.split(64), y.split(64), strict=True):
        optimizer.zero_grad()
        F.cross_entropy(model(images), labels).backward()
        optimizer.step()
    x, y = read_digits("t10k")
    logits = model.eval()(x)
    scores = {
        "loss": F.cross_entropy(logits, y),
        "accuracy": (logits.argmax(1) == y).double().mean(),
    }
    save_file(model.state_dict(), path, {name: str(s.item()) for name, s in scores.items()})


EXPORTED = """
device: cpu
data: {train: {x: x.npy, y: y.npy}}
model:
  - {type: conv, filters: 4, kernel: [3, 2], stride: 2}
  - {type: batch_norm, activation: relu}
  - {type: conv_transpose, filters: 6, kernel: [2, 3], groups: 2, activation: tanh}
  - flatten
  - {type: dense, units: 5}
  - layer_norm
  - {type: dense, units: 3}
loss: mse
optimizer: {type: sgd, lr: 0.1}
train: {epochs: 5, batch_size: 2, ema: 0.5}
"""


def record_export(folder: Path, work: Path) -> None:
    x = torch.randn(4, 7, 6, 3)
    np.save(work / "x.npy", x.numpy())
    np.save(work / "y.npy", torch.randn(4, 3).numpy())
    (work / "net.yaml").write_text(EXPORTED)
    for words in (["net.yaml", "--out", "run"], ["export", "run", "-o", "weights.safetensors"]):
        subprocess.run([ROOT / "nntrain", *words], cwd=work, check=True)
    model = chain(
        conv1=nn.Conv2d(3, 4, (3, 2), stride=2),
        batch_norm1=nn.BatchNorm2d(4),
        relu=nn.ReLU(),
        conv_transpose1=nn.ConvTranspose2d(4, 6, (2, 3), groups=2),
        rest=nn.Sequential(nn.Tanh(), nn.Flatten()),
        dense1=nn.Linear(6 * 4 * 5, 5),
        layer_norm1=nn.LayerNorm(5),
        dense2=nn.Linear(5, 3),
    )
    model.load_state_dict(load_file(work / "weights.safetensors"))
    export = (work / "weights.safetensors").read_bytes()
    start = 8 + int.from_bytes(export[:8], "little")
    tensors = json.loads(export[8:start])
    del tensors["__metadata__"]
    record = {
        "tensors": tensors,
        "sha256": hashlib.sha256(export[start:]).hexdigest(),
        "outputs": model.eval()(x.permute(0, 3, 1, 2)).tolist(),
    }
    folder.mkdir(exist_ok=True)
    (folder / "torch.json").write_text(json.dumps(record) + "\n")
    shutil.copy(work / "x.npy", folder)
    shutil.copy(work / "run" / "last.safetensors", folder)


def main() -> None:
    torch.manual_seed(1)
    tensors: dict[str, Tensor] = {}
    configs = {}
    for name, case in (optimizer_cases() | layer_cases()).items():
        tensors |= {f"{name}/{key}": t.contiguous() for key, t in train(case).items()}
        configs[name] = (
            f"{case.config}train: {{epochs: {EPOCHS}, batch_size: {BATCH}, shuffle: false,"
            f" accumulate: {case.accumulate}, ema: {case.ema}}}\n"
        )
    save_file(tensors, ROOT / "tests" / "program" / "torch.safetensors", configs)
    save_digit_classifier(ROOT / "tests" / "cli" / "torch_digits.safetensors")
    with tempfile.TemporaryDirectory() as work:
        record_export(ROOT / "tests" / "cli" / "exported", Path(work))


if __name__ == "__main__":
    main()
