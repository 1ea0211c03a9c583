#!/usr/bin/env python3
"""Draws the README's chart from the results that run.py saved."""

import argparse
import statistics
from html import escape
from pathlib import Path

from nets import ROOT, Record
from results import best_peer, duration, ratios, read_results, step_us

WIDTH, LEFT, LONGEST = 800, 140, 400
TOP, BAR, PITCH = 58, 13, 18
# There is no background: these mid-tones can be read on both white and black.
INK, OURS = "#737d8c", "#2f81f7"


def text(x: float, y: float, words: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {attributes}>{escape(words)}</text>'


def bar(y: int, name: str, entry: Record, ratio: float, scale: float) -> list[str]:
    ours, best = step_us(entry), best_peer(entry)
    assert ours and best
    peer = "JAX" if best[0] == "jax" else "PyTorch"
    baseline, end = y + BAR - 2, LEFT + max(ratio, 1) * scale
    return [
        text(LEFT - 8, baseline, name, 'text-anchor="end"'),
        f'<rect x="{LEFT}" y="{y}" width="{ratio * scale:.1f}" height="{BAR}" rx="2" '
        f'fill="{OURS}"/>',
        text(end + 6, baseline, f"{ratio:.1f}×", f'fill="{OURS}" font-weight="600"'),
        text(end + 50, baseline, f"{duration(ours)}; {peer} {duration(best[1])}"),
    ]


def draw(results: Record) -> str:
    known = sorted(ratios(results).items(), key=lambda item: -item[1])
    mean = statistics.geometric_mean(ratio for _, ratio in known)
    scale, bottom = LONGEST / max(known[0][1], 1), TOP + PITCH * len(known)
    title = f"A training step on {results['device']}: times as fast as the best of PyTorch and JAX"
    summary = f"The geometric mean of {len(known)} nets is {mean:.1f}×."
    parts = [f"<title>{escape(title)}</title>", text(0, 18, title, 'font-size="14"')]
    parts.append(text(0, 38, f"{summary} The line is the peer's speed."))
    for row, (name, ratio) in enumerate(known):
        parts += bar(TOP + row * PITCH, name, results["nets"][name], ratio, scale)
    parts.append(f'<path d="M{LEFT + scale:.1f} {TOP - 5}V{bottom}" stroke="{INK}"/>')
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {bottom + 4}" role="img" '
        f'width="{WIDTH}" font-family="system-ui, sans-serif" font-size="12.5" fill="{INK}">'
    )
    return "\n".join([head, *parts, "</svg>\n"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, nargs="+", help="a later file's nets win")
    parser.add_argument("-o", "--output", type=Path, default=ROOT / "docs/speed.svg")
    args = parser.parse_args()
    results = read_results(args.results)
    if not ratios(results):
        parser.error("no net was timed against its peers")
    args.output.write_text(draw(results), encoding="utf-8")


if __name__ == "__main__":
    main()
