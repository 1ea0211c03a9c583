"""The measurements of nntrain itself. Each is a process, and gives a record or its `error`."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from nets import FOLDER, NNTRAIN, ROOT, Net, Record, Refused, check

PROCESS_RUNS = 3


def timed(command: list[str], patience: float, cache: Path | None = None) -> Record:
    """What a command printed last, as JSON, and the `seconds` from its start to its exit."""
    caches = {"XDG_CACHE_HOME": str(cache), "CUDA_CACHE_PATH": f"{cache}/cuda"} if cache else {}
    began = time.perf_counter()
    try:
        done = subprocess.run(
            command, capture_output=True, text=True, env=os.environ | caches, timeout=patience
        )
    except subprocess.TimeoutExpired:
        return {"error": f"it took more than {patience:g} s"}
    seconds = time.perf_counter() - began
    if done.returncode:
        return {"error": done.stderr.strip()[-2000:] or f"exit status {done.returncode}"}
    return dict(json.loads(done.stdout.splitlines()[-1]), seconds=seconds)


def time_step(
    net: Net, cores: list[int], patience: float, engine: str = "auto", cache: Path | None = None
) -> Record:
    """On those cores of the CPU, or with none on the GPU. A forced engine may have `refused`."""
    settings = [f"train.batch_size={net.batch}", f"engine={engine}"]
    try:
        if engine != "auto":
            check(net.path, *settings)
    except Refused as reason:
        return {"refused": str(reason).splitlines()[-1]}
    command = [NNTRAIN, "bench", str(net.path), *settings, "--json"]
    if not cores:
        return timed([*command, "device=cuda"], patience, cache)
    pinned = ["taskset", "-c", ",".join(map(str, cores))]
    return timed([*pinned, *command, "device=cpu", f"threads={len(cores)}"], patience, cache)


def compile_together(nets: list[Net], engines: list[str], patience: float) -> None:
    """Fills the cache with the nets' kernels, side by side. What those runs choose by timing, on a
    busy card, is thrown away. So are their errors, which the timed runs then meet again."""
    shared = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "nntrain"
    shared.mkdir(parents=True, exist_ok=True)
    known = list(shared.glob("*.kernels"))

    def compile_net(net: Net, engine: str) -> None:
        with tempfile.TemporaryDirectory() as folder:
            own = Path(folder) / "nntrain"
            own.mkdir()
            for entry in known:
                (own / entry.name).symlink_to(entry)
            time_step(net, [], patience, engine, Path(folder))
            for entry in own.glob("*.kernels"):
                if not entry.is_symlink():
                    shutil.copy(entry, shared)

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for done in [pool.submit(compile_net, net, engine) for engine in engines for net in nets]:
            done.result()


def time_processes(mnist: Path, device: str, patience: float) -> Record:
    """Trains mnist_conv from the start of a process to its exit, in nntrain and in PyTorch."""
    train = [NNTRAIN, str(ROOT / "configs/mnist_conv.yaml"), f"data.path={mnist}"]
    train += [f"device={device}", "--json", "--out"]
    runs: dict[str, list[Record]] = {"empty cache": [], "warm cache": []}
    for _ in range(PROCESS_RUNS):
        with tempfile.TemporaryDirectory() as folder:
            for name, kind in runs.items():
                kind.append(timed([*train, f"{folder}/{name}"], patience, Path(folder)))
    medians = {}
    for name, kind in runs.items():
        kind.sort(key=lambda run: run.get("seconds", 0))
        medians[name] = kind[0] if "error" in kind[0] else kind[PROCESS_RUNS // 2]
    job = [sys.executable, str(FOLDER / "torch_job.py"), str(mnist), "--device", device]
    return medians | {"torch": timed(job, patience)}
