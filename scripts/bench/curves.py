#!/usr/bin/env python3
"""Trains sequence nets in nntrain and in PyTorch, from the same weights on the same made-up
batches, and compares the losses step by step. The rate is constant, and nothing decays. The exit
status is 1 if two curves part. It needs PyYAML, torch and safetensors."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
from nets import NNTRAIN, Net, Record, find_configs, load_net
from safetensors.torch import save_file
from torch import Tensor, nn
from torch_layers import Loss
from torch_peer import gather, make_optimizer

from model import Model

NETS = ["tiny_gpt", "gpt2", "cifar_vit", "char_lstm", "sensor_gru"]
# The largest difference allowed between two losses, as a share of the first step's.
MOST_GAP = 0.01
# The nets' rates count on a warm-up. Without one, rounding errors would grow from step to step.
RATE_SHARE = 0.1
# From the peer's names for a layer's tensors to nntrain's.
RENAMED = {
    "attention.qkv.": "self_attn.in_proj_",
    "attention.out.": "self_attn.out_proj.",
    "feed_forward.0.": "linear1.",
    "feed_forward.3.": "linear2.",
    "cell.": "",
    "table": "weight",
}


def make_data(fields: Record, count: int) -> Record:
    """Tokens of which a few are common, or noise round a pattern for each class."""
    shape, classes = (count, *fields["x"]["shape"]), fields["y"]["classes"]
    if "classes" in fields["x"]:
        tokens = (classes ** torch.rand(shape)).long() - 1
        return {"x": tokens, "y": (3 * tokens + 1) % classes}
    labels = torch.randint(classes, (count,))
    x = 0.3 * torch.randn(classes, *shape[1:])[labels] + torch.randn(shape)
    return {"x": (128 + 32 * x).clamp(0, 255).byte() if len(shape) == 4 else x, "y": labels}


def named_weights(net: Net, loss: Loss) -> dict[str, Tensor]:
    """A tied weight belongs to the first layer that has it."""
    layers: dict[str, dict[str, nn.Parameter]] = {}
    for path, weight in loss.layers.named_parameters():
        key, _, name = path.partition(".")
        for theirs, ours in RENAMED.items():
            name = name.replace(theirs, ours)
        layers.setdefault(key, {})[name] = weight
    names = [layer["name"] for layer in net.facts["layers"] if layer["parameters"]]
    return {
        f"{layer}.{name}": weight.detach().contiguous()
        for layer, weights in zip(names, layers.values(), strict=True)
        for name, weight in weights.items()
    }


def train_ours(net: Net, model: Model, data: Record, folder: Path, device: str) -> list[float]:
    """From the weights in the folder."""
    arrays = {name: x.int() if x.dtype == torch.long else x for name, x in data.items()}
    np.savez(folder / "data.npz", **{f"{name}_train": x.numpy() for name, x in arrays.items()})
    config = net.config | {
        "data": {"path": "data.npz", "fields": model.fields},
        "weights": "weights.safetensors",
        "optimizer": {key: model.optimizer[key] for key in ("type", "lr", "clip_norm")}
        | {"weight_decay": 0},
        "train": {"epochs": 1, "batch_size": net.batch, "shuffle": False},
        "callbacks": {"log": {"every": "1 step"}, "evaluate": {"every": []}},
    }
    (folder / "net.yaml").write_text(json.dumps(config))
    command = [NNTRAIN, "net.yaml", f"device={device}", "--json", "--quiet"]
    events = map(json.loads, subprocess.check_output(command, cwd=folder).splitlines())
    return [event["loss"] for event in events if event["event"] == "train"]


def train_theirs(net: Net, loss: Loss, data: Record, device: str) -> list[float]:
    optimizer = make_optimizer(loss.model.optimizer, loss.to(device), "eager", device)
    on_device, losses = {name: x.to(device) for name, x in data.items()}, []
    for rows in torch.arange(len(data["x"]), device=device).split(net.batch):
        optimizer.zero_grad()
        with torch.autocast(device, torch.bfloat16, enabled=net.is_bf16 and device == "cuda"):
            value = loss(gather(on_device, rows))
        value.backward()
        nn.utils.clip_grad_norm_(loss.parameters(), loss.model.optimizer["clip_norm"])
        optimizer.step()
        losses.append(value.item())
    return losses


def compare(net: Net, steps: int, device: str) -> bool:
    torch.manual_seed(1)
    model = Model(net)
    model.optimizer |= {"lr": RATE_SHARE * model.optimizer["lr"], "weight_decay": 0}
    data = make_data(model.fields, steps * net.batch)
    loss = Loss(model, gather(data, torch.arange(1)))
    with tempfile.TemporaryDirectory() as folder:
        save_file(named_weights(net, loss), f"{folder}/weights.safetensors")
        ours = train_ours(net, model, data, Path(folder), device)
    theirs = train_theirs(net, loss, data, device)
    gap = max(abs(a - b) for a, b in zip(ours, theirs, strict=True))
    print(
        f"{net.name:12}from {ours[0]:.4f} to {ours[-1]:.4f}, PyTorch from {theirs[0]:.4f} to "
        f"{theirs[-1]:.4f}; at most {gap:.4f} apart",
        flush=True,
    )
    return gap <= MOST_GAP * theirs[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("nets", nargs="*", default=NETS, help="any that have no dropout")
    parser.add_argument("--steps", type=int, default=50)
    parser.add_argument("--batch", type=int, help="for every net (default: its own)")
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    args = parser.parse_args()
    nets = [load_net(path, args.batch) for path in find_configs(args.nets)]
    sys.exit(not all([compare(net, args.steps, args.device) for net in nets]))


if __name__ == "__main__":
    main()
