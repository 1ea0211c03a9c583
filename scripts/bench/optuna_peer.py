#!/usr/bin/env python3
"""Searches an MLP's settings on the Telco churn table with Optuna and PyTorch, as sweeps.py does
with nntrain, and prints the time of a trial as JSON.

The folds are prepared once and kept on the device, the optimizer is fused, and nothing is saved.
"""

import argparse
import statistics
from pathlib import Path
from typing import Any

import optuna
import pandas as pd
import torch
from sklearn.model_selection import StratifiedKFold
from sweeps import BATCH, EPOCHS, FOLDS, RANGES, WIDTH
from torch import nn
from turns import Turns


def load_folds(path: Path, device: str) -> list[list[Any]]:
    """For each fold: the training inputs and labels, and those that are held out."""
    table = pd.read_csv(path, na_values=[" "]).drop(columns="customerID")
    labels = (table.pop("Churn") == "Yes").to_numpy(dtype="int64")
    inputs = pd.get_dummies(table).astype("float32")
    folds = []
    for train, val in StratifiedKFold(FOLDS, shuffle=True, random_state=0).split(inputs, labels):
        fitted = inputs.iloc[train]
        x = ((inputs - fitted.mean()) / fitted.std()).fillna(0).to_numpy(dtype="float32")
        parts = x[train], labels[train], x[val], labels[val]
        folds.append([torch.tensor(part, device=device) for part in parts])
    return folds


def train_fold(fold: list[Any], rate: float, decay: float, dropout: float) -> float:
    """The last of the held-out losses, which are taken after each epoch."""
    x, y, val_x, val_y = fold
    layers = []
    for inputs in x.shape[1], WIDTH:
        layers += [nn.Linear(inputs, WIDTH), nn.ReLU(), nn.Dropout(dropout)]
    model = nn.Sequential(*layers, nn.Linear(WIDTH, 2)).to(x.device)
    optimizer = torch.optim.AdamW(model.parameters(), rate, weight_decay=decay, fused=True)
    for _ in range(EPOCHS):
        model.train()
        order = torch.randperm(len(x), device=x.device)
        for rows, labels in zip(x[order].split(BATCH), y[order].split(BATCH), strict=True):
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(rows), labels).backward()
            optimizer.step()
        model.eval()
        with torch.no_grad():
            loss = nn.functional.cross_entropy(model(val_x), val_y)
    return float(loss)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path)
    parser.add_argument("--trials", type=int, default=3)
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--turns", action="store_true", help="wait for the driver at each stage")
    args = parser.parse_args()
    turns = Turns(args.turns)
    torch.set_float32_matmul_precision("high")
    folds = load_folds(args.table, args.device)

    def objective(trial: Any) -> float:
        setting = [
            trial.suggest_float(key, low, high, log=is_log)
            for key, (low, high, is_log) in RANGES.items()
        ]
        return statistics.mean(train_fold(fold, *setting) for fold in folds)

    study = optuna.create_study(sampler=optuna.samplers.RandomSampler(seed=0))
    turns.enter("measure")
    study.optimize(objective, n_trials=args.trials)
    # The first trial also loads the libraries' kernels, so the fastest stands for the rest.
    fastest = min(trial.duration.total_seconds() for trial in study.trials)
    turns.send({"trial_seconds": fastest, "loss": study.best_value})


if __name__ == "__main__":
    main()
