#!/usr/bin/env python3
"""Makes the data of configs/ising_gan.yaml, and scores generated samples against the physics."""

import argparse
import math
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

FOLDER = Path(__file__).resolve().parent.parent / "data" / "ising"
SIDE = 28
SITES = SIDE * SIDE
SAMPLES, BURN_IN, SPACING = 1200, 2000, 50
GATE = 0.1

# Temperature: the exact mean energy a site, and the sampled mean of |magnetisation|.
EXPECTED = {
    1.8: (-1.859, 0.957),
    1.9: (-1.810, 0.938),
    2.0: (-1.746, 0.911),
    2.1: (-1.662, 0.869),
    2.2: (-1.547, 0.786),
    2.3: (-1.380, 0.591),
    2.4: (-1.217, 0.351),
    2.5: (-1.109, 0.232),
    2.6: (-1.029, 0.174),
    2.7: (-0.964, 0.142),
}

# A set of sites is an integer with a bit for each, so that a whole frontier grows in a few steps.
ALL = (1 << SITES) - 1
FIRST_COLUMN = sum(1 << row * SIDE for row in range(SIDE))
LAST_COLUMN = FIRST_COLUMN << SIDE - 1
FIRST_ROW = (1 << SIDE) - 1


def east(sites: int) -> int:
    edge = sites & LAST_COLUMN
    return (sites ^ edge) << 1 | edge >> SIDE - 1


def west(sites: int) -> int:
    edge = sites & FIRST_COLUMN
    return (sites ^ edge) >> 1 | edge << SIDE - 1


def south(sites: int) -> int:
    return (sites << SIDE & ALL) | sites >> SITES - SIDE


def north(sites: int) -> int:
    return sites >> SIDE | (sites & FIRST_ROW) << SITES - SIDE


def wolff_move(spins: int, start: int, across: int, down: int) -> int:
    """Flips the cluster round `start`. Its bonds are those offered that join equal spins."""
    across &= ~(spins ^ west(spins))
    down &= ~(spins ^ north(spins))
    cluster = frontier = 1 << start
    while frontier:
        reached = east(frontier & across) | west(frontier) & across
        reached |= south(frontier & down) | north(frontier) & down
        frontier = reached & ~cluster
        cluster |= frontier
    return spins ^ cluster


def sample_chain(temperature: float) -> np.ndarray:
    rng = np.random.default_rng(round(temperature * 10))
    bond_chance = 1 - math.exp(-2 / temperature)
    spins, kept = ALL, []
    for _ in range(BURN_IN // SPACING + SAMPLES):
        offers = np.packbits(rng.random((SPACING, 2, SITES), np.float32) < bond_chance, axis=-1)
        for start, offer in zip(rng.integers(SITES, size=SPACING), offers, strict=True):
            across, down = (int.from_bytes(bonds.tobytes(), "little") for bonds in offer)
            spins = wolff_move(spins, int(start), across, down)
        kept.append(spins.to_bytes(SITES // 8, "little"))
    bits = np.unpackbits(np.frombuffer(b"".join(kept[-SAMPLES:]), np.uint8), bitorder="little")
    return bits.reshape(SAMPLES, SIDE, SIDE, 1).astype(np.float32) * 2 - 1


def score(images: np.ndarray, temperatures: np.ndarray) -> bool:
    """Prints each temperature's statistics, and returns whether both mean errors pass the gate."""
    if images.size != temperatures.size * SITES:
        sys.exit(f"expected one {SIDE}x{SIDE} image for each of {temperatures.size} temperatures")
    if not np.isfinite(images).all():
        sys.exit("the samples hold numbers that are not finite")
    spins = np.where(images.reshape(-1, SIDE, SIDE) > 0, 1, -1).astype(np.int8)
    energy = -(spins * (np.roll(spins, 1, 1) + np.roll(spins, 1, 2))).mean((1, 2))
    magnetisation = np.abs(spins.mean((1, 2)))
    errors = []
    print("  T   energy  expected     |m|  expected")
    for temperature, expected in EXPECTED.items():
        chosen = np.isclose(temperatures, temperature)
        e, m = energy[chosen].mean(), magnetisation[chosen].mean()
        errors.append((abs(e - expected[0]), abs(m - expected[1])))
        print(f"{temperature} {e:8.3f} {expected[0]:9.3f} {m:7.3f} {expected[1]:9.3f}")
    e, m = np.mean(errors, axis=0)
    print(f"mean error: energy {e:.3f}, |m| {m:.3f}; each must be under {GATE}")
    return bool(e < GATE and m < GATE)


def make(folder: Path) -> bool:
    with ProcessPoolExecutor() as pool:
        spins = np.concatenate(list(pool.map(sample_chain, EXPECTED)))
    temperatures = np.repeat(list(EXPECTED), SAMPLES)
    order = np.random.default_rng(0).permutation(len(spins))
    folder.mkdir(parents=True, exist_ok=True)
    np.save(folder / "spins.npy", spins[order])
    np.save(folder / "temperatures.npy", temperatures[order])
    return score(spins, temperatures)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=FOLDER, help="the data's folder")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("make", help="write spins.npy and temperatures.npy")
    scoring = commands.add_parser("score", help="exit 1 unless the samples pass the gate")
    scoring.add_argument("samples", type=Path, help="an image for each row of temperatures.npy")
    args = parser.parse_args()
    if args.command == "make":
        passed = make(args.data)
    else:
        passed = score(np.load(args.samples), np.load(args.data / "temperatures.npy"))
    sys.exit(not passed)


if __name__ == "__main__":
    main()
