#!/usr/bin/env python3
"""Checks that other tools' own readers accept what nntrain writes.

onnxruntime must match `predict` for every shipped config, layer and function, and the TensorBoard
and safetensors packages must read a run's log and checkpoints. Run it with any Python 3: it makes
build/readers, a virtual environment with those packages, and runs the checks in it.
"""

import argparse
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
ENVIRONMENT = ROOT / "build" / "readers"
CHECKS = ROOT / "scripts" / "ci" / "readers"


def prepare() -> Path:
    """Returns the environment's Python. A copy of the requirements marks it as complete."""
    python = ENVIRONMENT / "bin" / "python"
    wanted = CHECKS / "requirements.txt"
    installed = ENVIRONMENT / wanted.name
    if not (python.exists() and installed.exists() and installed.read_text() == wanted.read_text()):
        print(f"Installing {wanted.relative_to(ROOT)} with pip, into build/readers", flush=True)
        venv.create(ENVIRONMENT, with_pip=True, symlinks=True)
        install = ["-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
        subprocess.run([python, *install, "-r", wanted], check=True)
        installed.write_text(wanted.read_text())
    return python


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="run only the checks whose names hold one")
    parser.add_argument("--nntrain", type=Path, default=ROOT / "nntrain", help="the program")
    arguments = parser.parse_args()
    return subprocess.run(
        [prepare(), "-B", "-m", "readers", *arguments.words],
        cwd=CHECKS.parent,
        env={**os.environ, "NNTRAIN": str(arguments.nntrain.resolve())},
    ).returncode


if __name__ == "__main__":
    sys.exit(main())
