"""torch_tuning.py TASK MODEL RECIPE [--step] is PyTorch's side of published.py: a script as a user
would write it, with bf16 and fused AdamW on a GPU. It prints one line of JSON."""

import json
import math
import os
import statistics
import sys
import time
from pathlib import Path
from typing import Any

import torch
from torch.utils.data import DataLoader, TensorDataset

ON_GPU = torch.cuda.is_available()
DEVICE = "cuda" if ON_GPU else "cpu"


def load_photos(folder: str, recipe: dict[str, Any]) -> tuple[Any, Any, Any, Any]:
    """The model, its head, and the train and val sets."""
    import timm
    from torchvision import datasets, transforms

    model = timm.create_model(f"local-dir:{folder}", pretrained=True)
    plain = timm.data.create_transform(**timm.data.resolve_data_config(model=model))
    resize, crop, *scaling = plain.transforms
    moves = [
        transforms.RandomResizedCrop(crop.size, (0.35, 1), interpolation=resize.interpolation),
        transforms.RandomHorizontalFlip(),
    ]
    data = Path(recipe["data"])
    train = datasets.ImageFolder(data / "train", transforms.Compose([*moves, *scaling]))
    model.reset_classifier(len(train.classes))
    for tensor in model.get_classifier().parameters():
        torch.nn.init.zeros_(tensor)
    model.to(memory_format=torch.channels_last)
    return model, model.get_classifier(), train, datasets.ImageFolder(data / "val", plain)


def load_texts(folder: str, recipe: dict[str, Any]) -> tuple[Any, Any, Any, Any]:
    """The same for texts."""
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    sets = []
    for name in ("train.tsv", "dev.tsv"):
        rows = [row.split("\t") for row in (Path(recipe["data"]) / name).read_text().splitlines()]
        inputs = tokenizer(
            [text for text, _ in rows],
            padding="max_length",
            truncation=True,
            max_length=recipe["length"],
            return_tensors="pt",
        )
        labels = torch.tensor([int(label) for _, label in rows])
        sets.append(TensorDataset(inputs.input_ids, inputs.attention_mask, labels))
    model = transformers.AutoModelForSequenceClassification.from_pretrained(
        folder, num_labels=int(labels.max()) + 1
    )
    return model, model.classifier, sets[0], sets[1]


def make_optimizer(model: Any, head: Any, recipe: dict[str, Any]) -> Any:
    """As in nntrain, only matrices and filters decay."""
    in_head = {id(tensor) for tensor in head.parameters()}
    groups: dict[tuple[float, float], list[Any]] = {}
    for tensor in model.parameters():
        settings = (recipe["head_lr" if id(tensor) in in_head else "lr"], 0.01 * (tensor.dim() > 1))
        groups.setdefault(settings, []).append(tensor)
    return torch.optim.AdamW(
        [
            {"params": group, "lr": lr, "weight_decay": decay}
            for (lr, decay), group in groups.items()
        ],
        fused=True,
    )


def scores_of(model: Any, inputs: list[Any]) -> Any:
    """The logits, from timm or from transformers."""
    with torch.autocast(DEVICE, torch.bfloat16, enabled=ON_GPU):
        result = model(*inputs)
    return getattr(result, "logits", result).float()


def on_device(batch: list[Any]) -> list[Any]:
    """Images go channels last, as cuDNN likes them."""
    moved = [tensor.to(DEVICE, non_blocking=True) for tensor in batch]
    return [x.to(memory_format=torch.channels_last) if x.dim() == 4 else x for x in moved]


def trimmed(batch: list[Any]) -> list[Any]:
    """Texts are padded only to the longest of their batch, as transformers' collator does."""
    if batch[0].dim() != 2:
        return batch
    longest = int(batch[1].sum(1).max())
    return [batch[0][:, :longest], batch[1][:, :longest], batch[2]]


def seconds_of(work: Any, times: int) -> float:
    """The mean over that many calls."""
    torch.get_device_module(DEVICE).synchronize()
    start = time.perf_counter()
    for _ in range(times):
        work()
    torch.get_device_module(DEVICE).synchronize()
    return (time.perf_counter() - start) / times


def tune(task: str, folder: str, recipe: dict[str, Any], only_step: bool) -> dict[str, float]:
    """Trains and scores the model, or times its step on a batch that is on the device."""
    torch.manual_seed(1)
    torch.backends.cudnn.benchmark = True
    model, head, train, val = (load_photos if task == "photos" else load_texts)(folder, recipe)
    model.to(DEVICE).train()
    optimizer = make_optimizer(model, head, recipe)
    forward = torch.compile(model, mode="reduce-overhead") if only_step and ON_GPU else model

    def step(batch: list[Any]) -> None:
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(scores_of(forward, batch[:-1]), batch[-1]).backward()
        if recipe["clips"]:
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimizer.step()

    workers = min(8, os.cpu_count() or 1) if task == "photos" and ON_GPU else 0
    options = {"num_workers": workers, "persistent_workers": workers > 0, "pin_memory": ON_GPU}
    batches = DataLoader(train, recipe["batch_size"], shuffle=True, **options)
    if only_step:
        batch = on_device(next(iter(batches)))
        rounds = [seconds_of(lambda: step(batch), 20 if ON_GPU else 1) for _ in range(6)]
        return {"step_us": 1e6 * statistics.median(rounds[1:])}

    warmup, total = recipe["warmup"], recipe["epochs"] * len(batches)

    def share(done: int) -> float:
        if done < warmup:
            return (done + 1) / warmup
        return (1 + math.cos(math.pi * (done - warmup) / (total - warmup))) / 2

    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, share)
    scored = DataLoader(val, 32 if task == "photos" else 128, **options)
    for _ in range(recipe["epochs"]):
        model.train()
        for batch in batches:
            step(on_device(trimmed(batch)))
            schedule.step()
        model.eval()
        with torch.no_grad():
            hits = sum(
                int((scores_of(model, inputs).argmax(1) == labels).sum())
                for *inputs, labels in map(on_device, map(trimmed, scored))
            )
    return {"accuracy": hits / len(val)}


def generate(folder: str, recipe: dict[str, Any]) -> dict[str, float]:
    """The time of a greedy token at batch 1, after one run to warm up."""
    import transformers

    model = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    model.to(DEVICE)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    prompt = tokenizer(recipe["prompt"], return_tensors="pt").to(DEVICE)

    def write(tokens: int) -> None:
        model.generate(**prompt, min_new_tokens=tokens, max_new_tokens=tokens, do_sample=False)

    write(8)
    return {"token_us": 1e6 * seconds_of(lambda: write(recipe["tokens"]), 1) / recipe["tokens"]}


def main() -> None:
    """Runs the task."""
    task, folder, recipe = sys.argv[1], sys.argv[2], json.loads(sys.argv[3])
    only_step = "--step" in sys.argv[4:]
    result = (
        generate(folder, recipe) if task == "generate" else tune(task, folder, recipe, only_step)
    )
    print(json.dumps({"on_gpu": ON_GPU, **result}))


if __name__ == "__main__":
    main()
