"""What all pictures share. Matplotlib draws no user's text: the browser sets it over the image, in any script."""

import re
from base64 import b64encode
from collections.abc import Iterable
from dataclasses import dataclass, field
from io import BytesIO
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import hsv_to_rgb, to_hex
from matplotlib.figure import Figure
from scipy.spatial import KDTree

INK, MUTED, RULE, ALERT = "#1c2530", "#667180", "#e3e7ec", "#d1382c"
PALETTE = ("#2a6fdb", "#f08c1a", "#1a9e77", "#d6457f", "#7b52c7", "#1fb3cf", "#9c6334", "#8fb31d", "#4a5568", "#e0b700")
# Drawings have this size in their own units, which are the page's pixels at full width.
WIDTH, HEIGHT, MARGIN = 1000, 600, 36
# The room that a tag takes in those units.
NARROW_LETTER, WIDE_LETTER, LINE_HEIGHT = 7.2, 11.5, 17
NUDGES = 40


@dataclass(frozen=True)
class Picture:
    """An image, and the tags to set over it: each has text, a title, and x and y in percent from the top left."""

    source: str
    tags: list[dict[str, Any]] = field(default_factory=list)


def colours(count: int) -> list[str]:
    """Distinct colours. Past the palette, hues step by the golden angle through three depths."""
    steps = np.arange(max(count - len(PALETTE), 0))
    depths = np.array([(0.85, 0.62), (0.55, 0.9), (0.9, 0.85)])[steps % 3]
    extra = hsv_to_rgb(np.column_stack([steps * 0.381966 % 1, depths]))
    return [*PALETTE[:count], *map(to_hex, extra)]


def embed(figure: Figure) -> str:
    """The figure as a data address, sharp on a dense screen."""
    buffer = BytesIO()
    figure.savefig(buffer, format="png", dpi=200, facecolor="white", bbox_inches=figure.bbox_inches, pad_inches=0)
    return "data:image/png;base64," + b64encode(buffer.getvalue()).decode()


def chart(axes: Axes, across: str, up: str) -> Axes:
    """Give a line chart the house style."""
    axes.set_facecolor("white")
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color(MUTED)
    axes.grid(color=RULE, linewidth=0.7)
    axes.tick_params(colors=MUTED, labelsize=8.5, length=0, pad=5)
    axes.set_xlabel(across, color=INK, fontsize=9.5)
    axes.set_ylabel(up, color=INK, fontsize=9.5)
    return axes


def band(axes: Axes, x: Any, mean: Any, spread: Any, colour: str, **line: Any) -> None:
    """A line with `spread` shaded on each side. Earlier lines lie on top."""
    axes.fill_between(x, mean - spread, np.minimum(mean + spread, 1), color=colour, alpha=0.09, linewidth=0)
    axes.plot(x, mean, color=colour, linewidth=1.7, markersize=4, zorder=100 - len(axes.lines), **line)


def canvas() -> tuple[Figure, Axes]:
    """An empty drawing of WIDTH by HEIGHT, with y running down as on the page."""
    figure = Figure(figsize=(WIDTH / 100, HEIGHT / 100))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, WIDTH), ylim=(HEIGHT, 0))
    axes.set_axis_off()
    return figure, axes


def fit(points: np.ndarray, gap: float) -> np.ndarray:
    """Turn and stretch the points to fill the canvas, then nudge them until most are `gap` apart."""
    centred = points - points.mean(axis=0)
    turned = centred @ np.linalg.eigh(centred.T @ centred)[1][:, ::-1]
    low, high = turned.min(axis=0), turned.max(axis=0)
    spans = np.maximum(high - low, max((high - low).max() / 3, 1e-9))
    size = np.array([WIDTH, HEIGHT])
    spots = size / 2 + (turned - (low + high) / 2) / spans * (size - 2 * MARGIN)
    spots += np.random.default_rng(0).normal(0, gap / 20, spots.shape)
    for _ in range(NUDGES):
        distances, others = KDTree(spots).query(spots, range(2, 7), distance_upper_bound=gap)
        distances = distances.clip(1e-9, gap)
        away = spots[:, None] - spots[np.minimum(others, len(spots) - 1)]
        spots += (away * (gap / distances - 1)[..., None]).sum(axis=1) / 2
        spots = spots.clip(MARGIN / 2, size - MARGIN / 2)
    return spots


def place(
    points: np.ndarray, tags: Iterable[dict[str, Any]], lifts: Iterable[float], avoid: np.ndarray | None = None
) -> list[dict[str, Any]]:
    """Put each tag at one of `lifts` above its point, clear of earlier tags and of as many points to `avoid` as it can.

    A tag for which there is no room is dropped.
    """
    placed, boxes, steps = [], np.empty((0, 3)), np.array(list(lifts))
    marks = np.empty((0, 2)) if avoid is None else avoid
    for (x, y), tag in zip(points, tags, strict=True):
        wide = len(re.sub(r"[a-ln-vx-z0-9 .,:_-]", "", tag["text"]))
        half = (wide * WIDE_LETTER + (len(tag["text"]) - wide) * NARROW_LETTER + 8) / 2
        x = np.clip(x, half, WIDTH - half)
        heights = np.clip(y - steps, LINE_HEIGHT / 2, HEIGHT - LINE_HEIGHT / 2)[:, None]
        blocked = ((abs(boxes[:, 0] - x) < boxes[:, 2] + half) & (abs(boxes[:, 1] - heights) < LINE_HEIGHT)).any(axis=1)
        covered = ((abs(marks[:, 0] - x) < half + 4) & (abs(marks[:, 1] - heights) < LINE_HEIGHT * 0.75)).sum(axis=1)
        if not blocked.all():
            height = heights[np.lexsort((covered, blocked))[0], 0]
            boxes = np.vstack([boxes, (x, height, half)])
            placed.append(tag | {"x": round(100 * x / WIDTH, 2), "y": round(100 * height / HEIGHT, 2)})
    return placed
