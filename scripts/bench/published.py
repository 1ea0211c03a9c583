#!/usr/bin/env python3
"""Holds fine-tuning and generation from published models to PyTorch, on the device at hand.

    scripts/bench/published.py models --photos hymenoptera_data --texts sst2 --generate

`models` holds resnet18.a1_in1k, all-MiniLM-L6-v2 and SmolLM2-135M-Instruct, as the tasks need them.
A folder of photos has train/ and val/, with a folder for each class. One of texts has train.tsv and
dev.tsv, whose rows are a text and its label, with no header.

nntrain trains its draft, and torch_tuning.py follows the same recipe. Both are timed as whole
processes, nntrain with an empty cache, and scored on val after their last step. The step is then
timed by itself: against torch.compile on a GPU, and against eager PyTorch on a CPU.

The exit status is 1 if a target is missed.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
MOST_POINTS_BEHIND = 1.5
LEAST_GPU_RATIOS = {"whole process": 5.0, "step": 1.3, "generation": 3.0}
LEAST_CPU_RATIOS = {"step": 1.0}
MODELS = {
    "photos": "resnet18.a1_in1k",
    "texts": "all-MiniLM-L6-v2",
    "generate": "SmolLM2-135M-Instruct",
}
PROMPT = "The best way to learn a language is"
FEW_TOKENS, MANY_TOKENS = 16, 496
# Otherwise glibc gives freed tensors back to the system, and each step faults them in.
KEEP_FREED_MEMORY = "MALLOC_MMAP_MAX_=0", f"MALLOC_TRIM_THRESHOLD_={2**34}"


def run(*command: object) -> tuple[float, Any]:
    """The seconds that a command takes, and the JSON of its last line."""
    start = time.perf_counter()
    output = subprocess.check_output([str(word) for word in command], text=True)
    return time.perf_counter() - start, json.loads(output.splitlines()[-1])


def setting(config: str, pattern: str) -> str:
    """What a pattern's group matches in a drafted config."""
    found = re.search(pattern, config)
    if not found:
        sys.exit(f"the draft has nothing like {pattern}")
    return found[1]


def peer(task: str, model: Path, recipe: dict[str, Any], *flags: str) -> tuple[float, Any]:
    """Runs PyTorch's side."""
    script = sys.executable, HERE / "torch_tuning.py"
    return run("env", *KEEP_FREED_MEMORY, *script, task, model, json.dumps(recipe), *flags)


def recipe_of(config: str) -> dict[str, Any]:
    """What PyTorch needs to follow a draft, whose rate is a number or a number over the width."""
    if "lora:" in config or "accumulate:" in config:
        sys.exit("the peer trains whole models on whole batches only")
    rate = float(setting(config, r"\n  lr: ([\d.e-]+)"))
    return {
        "epochs": int(setting(config, r"epochs: (\d+)")),
        "batch_size": int(setting(config, r"batch_size: (\d+)")),
        "warmup": int(setting(config, r"warmup: (\d+)")),
        "lr": rate / int(setting(config, r"width: (\d+)")) if "/ width\n" in config else rate,
        "head_lr": float(setting(config, r"match: head, lr: ([\d.e-]+)")),
        "length": int(setting(config, r"shape: \[(\d+)")),
        "clips": "clip_norm" in config,
    }


def judge(name: str, ours: float, theirs: float, unit: str, *, on_gpu: bool) -> bool:
    """Prints two times and their ratio, and gives whether that meets its target."""
    target = (LEAST_GPU_RATIOS if on_gpu else LEAST_CPU_RATIOS).get(name)
    print(
        f"  {name:15}{ours:.2f} {unit}, PyTorch {theirs:.2f} {unit}: "
        f"{theirs / ours:.2f} times as fast (target {target})",
        flush=True,
    )
    return theirs / ours >= (target or 0)


def compare_tuning(args: argparse.Namespace, task: str, folder: Path) -> bool:
    """Whether the accuracy and the times meet their targets."""
    model, data, draft = args.models / MODELS[task], getattr(args, task), folder / "draft.yaml"
    run(args.nntrain, "draft", data, "--from", model, "-o", draft, "--json")
    recipe = {"data": str(data), **recipe_of(draft.read_text())}
    seconds, _ = run(args.nntrain, draft, "--out", folder / "run", "--json")
    _, ours = run(args.nntrain, "eval", folder / "run/last.safetensors", "--split", "val", "--json")
    their_seconds, theirs = peer(task, model, recipe)
    on_gpu = theirs["on_gpu"]
    print(f"  accuracy       {ours['accuracy']:.4f}, PyTorch {theirs['accuracy']:.4f}")
    met = [
        100 * (theirs["accuracy"] - ours["accuracy"]) <= MOST_POINTS_BEHIND,
        judge("whole process", seconds, their_seconds, "s", on_gpu=on_gpu),
    ]
    if on_gpu:
        seconds, _ = run(args.nntrain, draft, "--out", folder / "again", "--json")
        judge("with its cache", seconds, their_seconds, "s", on_gpu=on_gpu)
    if not args.no_step:
        step = run(args.nntrain, "bench", draft, "--json")[1]["step_us"]
        their_step = peer(task, model, recipe, "--step")[1]["step_us"]
        met.append(judge("step", step / 1e3, their_step / 1e3, "ms", on_gpu=on_gpu))
    return all(met)


def compare_generation(args: argparse.Namespace, task: str, folder: Path) -> bool:
    """A token's time is the difference between a long and a short continuation, in fp32."""
    model, draft = args.models / MODELS[task], folder / "draft.yaml"
    run(args.nntrain, "draft", "--from", model, "-o", draft, "--json")
    command = [args.nntrain, "generate", draft, "data.tokenizer.end_tokens=null", "--json"]
    command += ["--prompt", PROMPT, "--temperature", 0, "--tokens"]
    # The first run of each length compiles its kernels.
    few, many = (min(run(*command, n)[0] for _ in range(3)) for n in (FEW_TOKENS, MANY_TOKENS))
    _, theirs = peer(task, model, {"prompt": PROMPT, "tokens": MANY_TOKENS})
    ours = 1e3 * (many - few) / (MANY_TOKENS - FEW_TOKENS)
    return judge("generation", ours, theirs["token_us"] / 1e3, "ms", on_gpu=theirs["on_gpu"])


def meets_targets(args: argparse.Namespace, task: str) -> bool:
    """Runs one task. If it fails, the others still run."""
    print(f"{task}: {MODELS[task]}", flush=True)
    compare = compare_generation if task == "generate" else compare_tuning
    with tempfile.TemporaryDirectory() as folder:
        os.environ["XDG_CACHE_HOME"] = f"{folder}/cache"
        try:
            return compare(args, task, Path(folder))
        except subprocess.CalledProcessError as failure:
            print(f"  {failure}")
            return False


def main() -> None:
    """Prints the figures, and their ratios beside the targets."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("models", type=Path)
    parser.add_argument("--photos", type=Path)
    parser.add_argument("--texts", type=Path)
    parser.add_argument("--generate", action="store_true")
    parser.add_argument("--no-step", action="store_true", help="do not time the step by itself")
    parser.add_argument("--nntrain", default=HERE.parents[1] / "nntrain")
    args = parser.parse_args()
    met = [meets_targets(args, task) for task in MODELS if getattr(args, task)]
    if not met:
        parser.error("give --photos, --texts or --generate")
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
