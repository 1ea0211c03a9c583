"""The manual's Python example, which tests/cli/docs.sh leaves to these checks."""

import re
import subprocess
import sys
from pathlib import Path

from readers.common import ROOT, Check, nntrain

GIVEN = "import numpy\nimages = numpy.zeros((2, 28, 28, 1), numpy.uint8)\n"


def check_examples(folder: Path) -> None:
    config = ROOT / "configs" / "mnist_conv.yaml"
    nntrain("train", config, "train.steps=2", "--out", folder / "run")
    nntrain("export", folder / "run", "-o", folder / "digits.onnx")
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
    text = "".join(page.read_text() for page in pages)
    examples = re.findall(r"^```python\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
    assert examples
    for example in examples:
        command = [sys.executable, "-c", GIVEN + example]
        subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)


def checks() -> list[Check]:
    return [("manual", check_examples)]
