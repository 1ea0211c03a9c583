#!/usr/bin/env python3
"""Draws the README's chart from the JSON that run.py writes."""

import argparse
import json
from html import escape
from pathlib import Path

from results import duration, fastest, our_run
from turns import Record
from workloads import ROOT

WIDTH, LEFT, LONGEST = 800, 190, 400
TOP, BAR, PITCH, GAP = 44, 14, 18, 14
# There is no background: these mid-tones can be read on both white and black.
INK, OURS, THEIRS = "#737d8c", "#2f81f7", "#8b949e"


def text(x: float, y: float, words: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {attributes}>{escape(words)}</text>'


def group(top: int, name: str, times: dict[str, float]) -> list[str]:
    """A workload's bars, as long as their speed. The first is nntrain's."""
    ours, *peers = times.values()
    parts = [text(0, top + BAR - 2, name, 'font-weight="600"')]
    for row, (who, us) in enumerate(times.items()):
        y = top + row * PITCH
        length = LONGEST * min(times.values()) / us
        label, style = duration(us), ""
        if row == 0:
            label += f", {min(peers) / ours:.1f}× the best peer"
            style = f'fill="{OURS}" font-weight="600"'
        parts += [
            text(LEFT - 8, y + BAR - 2, who, f'text-anchor="end" {style}'),
            f'<rect x="{LEFT}" y="{y}" width="{length:.1f}" height="{BAR}" rx="2" '
            f'fill="{THEIRS if row else OURS}"/>',
            text(LEFT + length + 6, y + BAR - 2, label, style),
        ]
    return parts


def draw(results: Record) -> str:
    title = f"Training speed on {results['device']}: longer is faster. Times are of one step."
    parts = [f"<title>{escape(title)}</title>", text(0, 18, title, 'font-size="14"')]
    top = TOP
    for name, entry in results["workloads"].items():
        peers = {"PyTorch": fastest(entry["peers"], "torch"), "JAX": fastest(entry["peers"], "jax")}
        times = {who: best[1]["step_us"] for who, best in peers.items() if best}
        ours = our_run(entry)
        if ours and times:
            parts += group(top, name, {"nntrain": ours["step_us"]} | times)
            top += (len(times) + 1) * PITCH + GAP
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {top}" role="img" '
        f'width="{WIDTH}" font-family="system-ui, sans-serif" font-size="12.5" fill="{INK}">'
    )
    return "\n".join([head, *parts, "</svg>\n"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, nargs="+", help="a later file's workloads win")
    parser.add_argument("-o", "--output", type=Path, default=ROOT / "docs/speed.svg")
    args = parser.parse_args()
    results, *later = (json.loads(path.read_text()) for path in args.results)
    for other in later:
        if other["device"] != results["device"]:
            parser.error(f"the results are from both {results['device']} and {other['device']}")
        results["workloads"] |= other["workloads"]
    args.output.write_text(draw(results), encoding="utf-8")


if __name__ == "__main__":
    main()
