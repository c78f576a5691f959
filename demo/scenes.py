"""Generates the demo's pictures: coloured shapes on a cluttered backdrop. Each seed gives one scene, with its boxes."""

import colorsys
import math
import random
from pathlib import Path
from typing import NamedTuple

from PIL import Image, ImageDraw

NAMES = Path(__file__).with_name("shapes.names").read_text().split()
ASPECT = 1.6

Colour = tuple[int, int, int]
Point = tuple[float, float]


class Shape(NamedTuple):
    label: int
    box: tuple[float, float, float, float]  # corners, in pixels


def colour(rng: random.Random, saturation: tuple[float, float], value: tuple[float, float]) -> Colour:
    red, green, blue = colorsys.hsv_to_rgb(rng.random(), rng.uniform(*saturation), rng.uniform(*value))
    return round(255 * red), round(255 * green), round(255 * blue)


def outline(name: str, centre: Point, radius: float, turn: float) -> list[Point]:
    radii = {"square": [1.0] * 4, "triangle": [1.0] * 3, "star": [1.0, 0.45] * 5}.get(name, [0.85] * 48)
    angles = (turn + 2 * math.pi * corner / len(radii) for corner in range(len(radii)))
    return [
        (centre[0] + radius * reach * math.cos(angle), centre[1] + radius * reach * math.sin(angle))
        for reach, angle in zip(radii, angles, strict=True)
    ]


def backdrop(rng: random.Random, size: tuple[int, int], brightness: tuple[float, float]) -> Image.Image:
    patches = Image.new("RGB", (3, 2))
    patches.putdata([colour(rng, (0.05, 0.35), brightness) for _ in range(6)])
    picture = patches.resize(size, Image.Resampling.BILINEAR)
    pen = ImageDraw.Draw(picture)
    for _ in range(rng.randint(0, 6)):
        ends = [rng.uniform(0, extent) for extent in size * 2]
        pen.line(ends, colour(rng, (0.1, 0.4), brightness), max(1, size[1] // 150))
    return picture


def scene(seed: int, height: int) -> tuple[Image.Image, list[Shape]]:
    """Draws at twice the size and reduces, for smooth edges."""
    rng = random.Random(seed)
    size = (2 * round(ASPECT * height), 2 * height)
    picture = backdrop(rng, size, rng.choice([(0.1, 0.3), (0.85, 1.0)]))
    pen = ImageDraw.Draw(picture)
    shapes: list[Shape] = []
    placed: list[tuple[Point, float]] = []
    for _ in range(rng.randint(4, 20)):
        radius = size[1] * rng.uniform(0.07, 0.22)
        centre = (rng.uniform(radius, size[0] - radius), rng.uniform(radius, size[1] - radius))
        if any(math.dist(centre, other) < 0.8 * (radius + reach) for other, reach in placed):
            continue
        placed.append((centre, radius))
        label = rng.randrange(len(NAMES))
        points = outline(NAMES[label], centre, radius, rng.uniform(0, 2 * math.pi))
        xs, ys = zip(*points, strict=True)
        paint = colour(rng, (0.55, 0.95), (0.65, 0.95))
        if NAMES[label] == "ring":
            pen.ellipse((min(xs), min(ys), max(xs), max(ys)), outline=paint, width=round(0.33 * radius))
        else:
            pen.polygon(points, paint)
        shapes.append(Shape(label, (min(xs) / 2, min(ys) / 2, max(xs) / 2, max(ys) / 2)))
    return picture.reduce(2), shapes


if __name__ == "__main__":
    scene(seed=137, height=480)[0].save(Path(__file__).with_name("scene.png"), optimize=True)
