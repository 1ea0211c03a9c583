"""Runs each check in a folder of its own."""

import sys
import tempfile
import traceback
from pathlib import Path

from readers import configs, layers, manual, runs


def main() -> int:
    words = sys.argv[1:]
    passed = failed = 0
    for name, check in [*configs.checks(), *layers.checks(), *manual.checks(), *runs.checks()]:
        if words and not any(word in name for word in words):
            continue
        with tempfile.TemporaryDirectory() as folder:
            try:
                check(Path(folder))
                passed += 1
            except Exception:
                print(f"FAILED {name}\n{traceback.format_exc()}", flush=True)
                failed += 1
    print(f"readers: {passed} checks passed, {failed} failed")
    return 0 if passed and not failed else 1


sys.exit(main())
