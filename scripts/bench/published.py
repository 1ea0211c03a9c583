#!/usr/bin/env python3
"""Holds fine-tuning and generation from published models to PyTorch, on the device at hand.

    scripts/bench/published.py photos models/resnet18.a1_in1k hymenoptera_data
    scripts/bench/published.py texts models/all-MiniLM-L6-v2 sst2
    scripts/bench/published.py generate models/SmolLM2-135M-Instruct

A folder of photos has train/ and val/, with a folder for each class. One of texts has train.tsv and
dev.tsv, whose rows are a text and its label, with no header. nntrain trains its draft, and
torch_tuning.py follows the same recipe. Both are timed as whole processes and scored on val. The
step is then timed by itself: against torch.compile on a GPU, and against eager PyTorch on a CPU.

The exit status is 1 if a target is missed.
"""

import argparse
import json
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
PROMPT = "The best way to learn a language is"
FEW_TOKENS, MANY_TOKENS = 16, 272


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


def peer(args: argparse.Namespace, *words: object) -> tuple[float, Any]:
    """Runs PyTorch's side."""
    return run(sys.executable, HERE / "torch_tuning.py", args.task, args.model, *words)


def compare_tuning(args: argparse.Namespace, folder: Path) -> tuple[dict[str, float], bool, float]:
    """The ratios of the times, whether they are a GPU's, and the points that nntrain is behind."""
    draft = folder / "draft.yaml"
    run(args.nntrain, "draft", args.data, "--from", args.model, "-o", draft, "--json")
    config = draft.read_text()
    seconds, end = run(args.nntrain, draft, "--out", folder / "run", "--json")
    _, step = run(args.nntrain, "bench", draft, "--json")
    recipe = {
        "data": str(args.data),
        "epochs": int(setting(config, r"epochs: (\d+)")),
        "batch_size": step["batch_size"],
        "warmup": int(setting(config, r"warmup: (\d+)")),
        "lr": peak_rate(config),
        "head_lr": float(setting(config, r"match: head, lr: ([\d.e-]+)")),
        "length": int(setting(config, r"shape: \[(\d+)")),
        "clips": "clip_norm" in config,
    }
    if "lora:" in config:
        sys.exit("the peer trains whole models only")
    their_seconds, theirs = peer(args, json.dumps(recipe))
    _, their_step = peer(args, json.dumps(recipe), "--step")
    accuracy = end["metrics"]["val"]["accuracy"]
    print(f"accuracy       {accuracy:.4f}, PyTorch {theirs['accuracy']:.4f}")
    print(f"whole process  {seconds:.2f} s, PyTorch {their_seconds:.2f} s")
    print(f"step           {step['step_us']:.0f} us, PyTorch {their_step['step_us']:.0f} us")
    ratios = {
        "whole process": their_seconds / seconds,
        "step": their_step["step_us"] / step["step_us"],
    }
    return ratios, theirs["on_gpu"], 100 * (theirs["accuracy"] - accuracy)


def peak_rate(config: str) -> float:
    """The draft's rate is a number, or a number over the width."""
    rate = float(setting(config, r"\n  lr: ([\d.e-]+)"))
    return rate / int(setting(config, r"width: (\d+)")) if "/ width\n" in config else rate


def compare_generation(
    args: argparse.Namespace, folder: Path
) -> tuple[dict[str, float], bool, float]:
    """A token's time is the difference between a long and a short continuation, in fp32."""
    draft = folder / "draft.yaml"
    run(args.nntrain, "draft", "--from", args.model, "-o", draft, "--json")
    command = [args.nntrain, "generate", draft, "data.tokenizer.end=null", "--json"]
    command += ["--prompt", PROMPT, "--temperature", 0, "--tokens"]
    # The first two runs compile the kernels.
    seconds = [run(*command, tokens)[0] for tokens in (FEW_TOKENS, MANY_TOKENS) * 2]
    ours = (seconds[3] - seconds[2]) / (MANY_TOKENS - FEW_TOKENS)
    _, theirs = peer(args, json.dumps({"prompt": PROMPT, "tokens": MANY_TOKENS}))
    print(f"a token        {ours * 1e6:.0f} us, transformers {theirs['token_us']:.0f} us")
    return {"generation": theirs["token_us"] / (ours * 1e6)}, theirs["on_gpu"], 0


def main() -> None:
    """Prints the figures, and their ratios beside the targets."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("task", choices=["photos", "texts", "generate"])
    parser.add_argument("model", type=Path)
    parser.add_argument("data", type=Path, nargs="?")
    parser.add_argument("--nntrain", default=HERE.parents[1] / "nntrain")
    args = parser.parse_args()
    compare = compare_generation if args.task == "generate" else compare_tuning
    with tempfile.TemporaryDirectory() as folder:
        ratios, on_gpu, points_behind = compare(args, Path(folder))
    targets = LEAST_GPU_RATIOS if on_gpu else LEAST_CPU_RATIOS
    for name, ratio in ratios.items():
        print(f"{name}: {ratio:.2f} times as fast (target {targets.get(name, 'none')})")
    is_slow = any(ratio < targets.get(name, 0) for name, ratio in ratios.items())
    sys.exit(is_slow or points_behind > MOST_POINTS_BEHIND)


if __name__ == "__main__":
    main()
