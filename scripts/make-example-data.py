#!/usr/bin/env python3
"""Writes data/scores, which is drawn here, and data/auto-mpg.csv, which mlxtend carries."""

import csv
import gzip
import math
import random
from importlib.resources import files
from pathlib import Path

from PIL import Image, ImageDraw

DATA = Path(__file__).resolve().parent.parent / "data"
LEAVES = 37
SPOTS_OF_SCORE = {"1": 1, "2.5": 6, "4": 16}
ORIGINS = {"1": "usa", "2": "europe", "3": "japan"}


def write_csv(path: Path, rows: list[list[str]]) -> None:
    with path.open("w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(rows)


def draw_leaf(rng: random.Random, spots: int) -> Image.Image:
    """A leaf with that many spots of disease. Sizes differ, as those of photographs do."""
    side = rng.choice([48, 48, 56, 64])
    middle, length, width = side / 2, side * 0.45, side * rng.uniform(0.25, 0.35)
    image = Image.new("RGB", (side, side), (235, 232, 222))
    pen = ImageDraw.Draw(image)
    green = (rng.randint(40, 80), rng.randint(130, 170), rng.randint(40, 70))
    pen.ellipse((middle - length, middle - width, middle + length, middle + width), fill=green)
    pen.line((middle - length, middle, middle + length, middle), fill=(150, 200, 120))
    for _ in range(spots):
        angle, reach = rng.uniform(0, math.tau), 0.8 * math.sqrt(rng.random())
        x, y = middle + reach * length * math.cos(angle), middle + reach * width * math.sin(angle)
        radius = side * rng.uniform(0.03, 0.05)
        pen.ellipse((x - radius, y - radius, x + radius, y + radius), fill=(110, 65, 25))
    return image.rotate(rng.uniform(0, 180), fillcolor=(235, 232, 222))


def write_scores() -> None:
    rng = random.Random(1)
    folder = DATA / "scores"
    folder.mkdir(parents=True, exist_ok=True)
    rows = [["file", "score"]]
    for number in range(1, LEAVES + 1):
        score = rng.choice(list(SPOTS_OF_SCORE))
        name = f"leaf-{number:02}.png"
        draw_leaf(rng, SPOTS_OF_SCORE[score]).save(folder / name, optimize=True)
        rows.append([name, score])
    write_csv(folder / "scores.csv", rows)


def write_cars() -> None:
    packed = (files("mlxtend.data") / "data" / "autompg.csv.gz").read_bytes()
    header = "cylinders displacement horsepower weight acceleration year origin mpg"
    rows = [header.split()]
    for *numbers, origin, _name, mpg in csv.reader(gzip.decompress(packed).decode().splitlines()):
        rows.append([*numbers, ORIGINS[origin], mpg])
    write_csv(DATA / "auto-mpg.csv", rows)


if __name__ == "__main__":
    write_scores()
    write_cars()
