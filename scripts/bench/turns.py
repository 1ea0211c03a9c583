"""A peer's side of taking turns on the device. peers.py is the other side.

A peer goes through STAGES in order. It writes a JSON line when it comes to each one, and waits for
a line in reply; its last line is its result. Run by hand, without --turns, it does not wait.
"""

import argparse
import json
import os
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

from nets import Record

# tune: compiling that times kernels. compile: compiling that does not. measure: all the rest.
STAGES = ("tune", "compile", "measure")
ROUNDS = 5
# Few enough that a small net's data stays in the device's cache, which favours the peer.
BATCHES_OF_DATA = 16


class Turns:
    def __init__(self, waits: bool) -> None:
        self.waits = waits
        self.reached = 0
        # Whatever a library prints must not pass for a message.
        self.messages = os.fdopen(os.dup(1), "w")
        os.dup2(2, 1)

    def send(self, message: Record) -> None:
        print(json.dumps(message), file=self.messages, flush=True)

    def enter(self, stage: str) -> None:
        """Returns when that stage may begin. Stages on the way to it are passed empty."""
        while self.waits and self.reached <= STAGES.index(stage):
            self.send({"stage": STAGES[self.reached]})
            if not sys.stdin.readline():
                sys.exit("the driver has gone")
            self.reached += 1


def peer_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("config", type=Path)
    parser.add_argument("--batch", type=int, help="default: the config's")
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--turns", action="store_true", help="wait for the driver at each stage")
    return parser


def median_step_us(run_round: Callable[[], object], steps: int) -> float:
    """`run_round` returns when the device has finished `steps` steps. One round warms up."""
    run_round()
    rounds = []
    for _ in range(ROUNDS):
        start = time.perf_counter()
        run_round()
        rounds.append((time.perf_counter() - start) / steps * 1e6)
    return statistics.median(rounds)
