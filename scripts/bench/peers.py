"""Runs the peers' processes together, and gives each the device to itself for all that is timed.

Starting and compiling take most of a peer's time, and need only the CPU. But cuDNN, Inductor and
XLA choose kernels by timing them, and would choose badly on a busy GPU. So:

1. All start at once: they import, and make their models and data.
2. When all have, they compile at once. XLA tunes as it compiles, so those go one at a time.
3. When all have, each in turn tunes what is left, warms up, is timed and exits.
"""

import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, suppress

from nets import FOLDER, Net, Record

PEERS = ("torch-plain", "torch-eager", "torch-graph", "torch-compile", "torch-cudnn", "jax")


class Peer:
    """With `cores` it runs on the CPU, and is timed on those alone."""

    def __init__(self, net: Net, name: str, cores: list[int], patience: float) -> None:
        self.net, self.name, self.cores, self.patience = net, name, cores, patience
        self.is_jax = name == "jax"
        self.environment = dict(os.environ, TORCHINDUCTOR_COMPILE_THREADS="4")
        self.environment["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
        if cores:
            self.environment["OMP_NUM_THREADS"] = str(len(cores))
            # Otherwise glibc gives freed tensors back to the system, and each step faults them in.
            self.environment |= {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(2**34)}
        script = FOLDER / ("jax_peer.py" if self.is_jax else "torch_peer.py")
        self.command = [sys.executable, str(script)]
        if not self.is_jax:
            self.command += ["--mode", name.removeprefix("torch-")]
        if name in ("torch-compile", "torch-cudnn"):
            # JAX's peers compile one at a time, so these must leave them a core.
            self.command.insert(0, "nice")
        self.command += [str(net.path), "--batch", str(net.batch), "--turns"]
        self.command += ["--device", "cpu" if cores else "cuda"]
        self.log = tempfile.TemporaryFile("w+", errors="replace")
        self.process: subprocess.Popen[bytes] | None = None
        self.result: Record | None = None
        self.seconds: list[float] = []  # that starting, and then each stage, took

    def advance(self) -> None:
        """Starts the process, or else lets it do its next stage, and waits for the end of that."""
        if self.result:
            return
        began = time.monotonic()
        if not self.process:
            self.process = subprocess.Popen(
                self.command,
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self.log,
                env=self.environment,
                start_new_session=True,
            )
        elif self.process.stdin:
            with suppress(BrokenPipeError):
                self.process.stdin.write(b"\n")
        watchdog = threading.Timer(self.patience, self.stop)
        watchdog.daemon = True  # so that it does not outlast a signal
        watchdog.start()
        line = self.process.stdout.readline() if self.process.stdout else b""
        watchdog.cancel()
        self.seconds.append(round(time.monotonic() - began, 1))
        message = json.loads(line) if line else {"error": self.failure()}
        if "stage" not in message:
            self.result = message | {"stage_seconds": self.seconds}
            self.stop()

    def pin(self) -> None:
        """Confines every thread to the cores."""
        if self.cores and self.process and not self.result:
            with suppress(FileNotFoundError, ProcessLookupError):
                for thread in os.listdir(f"/proc/{self.process.pid}/task"):
                    os.sched_setaffinity(int(thread), self.cores)

    def failure(self) -> str:
        if self.seconds[-1] >= self.patience:
            return f"a stage took more than {self.patience:g} s"
        self.log.seek(0)
        return self.log.read()[-2000:].strip() or "it ended without a word"

    def stop(self) -> None:
        """Ends the process together with Inductor's workers."""
        if self.process and self.process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()


def measure_together(peers: list[Peer]) -> Iterator[Peer]:
    """Yields each peer when it has its result."""
    tuning = threading.Lock()

    def tune_and_compile(peer: Peer) -> None:
        with tuning if peer.is_jax else nullcontext():
            peer.advance()
        peer.advance()

    with ThreadPoolExecutor(len(peers) or 1) as pool:
        try:
            list(pool.map(Peer.advance, peers))
            list(pool.map(tune_and_compile, peers))
            for peer in peers:
                peer.pin()
                peer.advance()
                yield peer
        finally:
            for peer in peers:
                peer.stop()


def measure_apart(peers: list[Peer]) -> Iterator[Peer]:
    """The same, with one process alive at a time: slow, and above suspicion."""
    for peer in peers:
        yield from measure_together([peer])
