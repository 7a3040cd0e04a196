#!/usr/bin/env python3
"""Draws kronika's speed over the `tuned` peer's as an SVG, from the file that `compare.py --results` wrote."""

import argparse
import json
import math
from collections import defaultdict
from pathlib import Path

WIDTH, HEIGHT = 760, 320
LEFT, TOP, BOTTOM = 44, 64, 284
BAR = 36
SHADES = ["#9ecae1", "#4292c6", "#08519c"]

Ratios = dict[str, dict[int, float]]  # by preset and by vocabulary size


def read_ratios(path: Path) -> Ratios:
    best: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for timing in map(json.loads, path.read_text().splitlines()):
        sides = best[timing["case"]]
        sides[timing["side"]] = max(sides[timing["side"]], timing["tokens_per_second"])
    ratios: Ratios = defaultdict(dict)
    for case, sides in best.items():
        preset, vocabulary = case.split(":")
        if sides["kronika"] and sides["tuned"]:
            ratios[preset][int(vocabulary)] = sides["kronika"] / sides["tuned"]
    return ratios


def text(x: float, y: float, words: str, anchor: str = "middle", size: int = 13) -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" font-size="{size}">{words}</text>'


def box(x: float, y: float, width: float, height: float, color: str) -> str:
    return f'<rect x="{x:.0f}" y="{y:.0f}" width="{width:.0f}" height="{height:.0f}" fill="{color}"/>'


def draw(ratios: Ratios) -> str:
    sizes = sorted({size for by_size in ratios.values() for size in by_size})
    shades = {size: SHADES[index % len(SHADES)] for index, size in enumerate(sizes)}
    highest = math.ceil(max(ratio for by_size in ratios.values() for ratio in by_size.values()))
    unit = (BOTTOM - TOP) / highest
    parts = [
        box(0, 0, WIDTH, HEIGHT, "white"),
        text(LEFT, 28, "Pretraining speed, as a multiple of tuned PyTorch", "start", 16),
    ]
    for level in range(highest + 1):
        y = BOTTOM - level * unit
        parts += [box(LEFT, y, WIDTH - LEFT - 10, 1, "#ddd"), text(LEFT - 8, y + 4, f"{level}x", "end")]
    for index, (size, shade) in enumerate(shades.items()):
        key = WIDTH - 56 * (len(sizes) - index)
        parts += [box(key, 17, 12, 12, shade), text(key + 16, 28, f"{size // 1000}k", "start")]
    parts.append(text(WIDTH - 56 * len(sizes) - 10, 28, "Vocabulary", "end"))
    for index, (preset, by_size) in enumerate(ratios.items()):
        middle = LEFT + (index + 0.5) * (WIDTH - LEFT - 10) / len(ratios)
        parts.append(text(middle, BOTTOM + 22, preset))
        for place, (size, ratio) in enumerate(sorted(by_size.items())):
            x, height = middle + (place - len(by_size) / 2) * BAR, round(ratio * unit)
            parts += [box(x + 1, BOTTOM - height, BAR - 2, height, shades[size])]
            parts += [text(x + BAR / 2, BOTTOM - height - 5, f"{ratio:.1f}")]
    start = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}" font-family="sans-serif">'
    return "\n".join([start, *parts, "</svg>"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    ratios = read_ratios(parser.parse_args().results)
    if not ratios:
        parser.error("no case has timings of both kronika and tuned")
    print(draw(ratios))


if __name__ == "__main__":
    main()
