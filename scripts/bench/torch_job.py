#!/usr/bin/env python3
"""The whole of configs/mnist_conv.yaml as a careful PyTorch user writes it, to be timed from
outside: data on the device, fused Adam, eager steps, and an evaluation after each epoch."""

import argparse
import gzip
import json
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

EPOCHS, BATCH, RATE = 10, 128, 1e-3


def load(folder: Path, prefix: str, device: str) -> tuple[Tensor, Tensor]:
    def read(name: str, header: int) -> Tensor:
        path = min(folder.glob(f"{prefix}-{name}-ubyte*"))
        raw = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        return torch.frombuffer(bytearray(raw[header:]), dtype=torch.uint8).to(device)

    return read("images-idx3", 16).view(-1, 1, 28, 28) / 255, read("labels-idx1", 8).long()


def mnist_conv() -> nn.Module:
    layers = []
    for inputs, outputs in (1, 16), (16, 32), (32, 32):
        layers += [nn.Conv2d(inputs, outputs, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)]
    return nn.Sequential(*layers, nn.Flatten(), nn.Linear(288, 10))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of MNIST's four files")
    parser.add_argument("--device", default="cuda")
    args = parser.parse_args()

    torch.manual_seed(1)
    x, y = load(args.data, "train", args.device)
    test_x, test_y = load(args.data, "t10k", args.device)
    model = mnist_conv().to(args.device)
    for name, value in model.named_parameters():
        (nn.init.zeros_ if name.endswith("bias") else nn.init.xavier_uniform_)(value)
    optimizer = torch.optim.Adam(model.parameters(), RATE, fused=True)
    for _ in range(EPOCHS):
        for rows in torch.randperm(len(x), device=args.device).split(BATCH):
            optimizer.zero_grad()
            functional.cross_entropy(model(x[rows]), y[rows]).backward()
            optimizer.step()
        with torch.no_grad():
            accuracy = (model(test_x).argmax(1) == test_y).float().mean().item()
        print(json.dumps({"metrics": {"test": {"accuracy": accuracy}}}))


if __name__ == "__main__":
    main()
