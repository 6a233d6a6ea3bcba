"""Tables and plots for docs/methods/papers.md."""

from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

IMAGES = Path(__file__).parent.parent / "docs" / "images"


def show(frame: pd.DataFrame) -> None:
    """Print a frame, with its index, as a Markdown table."""
    frame = frame.round(3).map(lambda cell: f"{cell:.3f}" if isinstance(cell, float) else cell).reset_index()
    for line in [frame.columns, ["---"] * frame.shape[1], *frame.itertuples(index=False)]:
        print("| " + " | ".join(map(str, line)) + " |")
    print(flush=True)


def panels(rows: int, columns: int, **shared: bool) -> tuple[Figure, list]:
    """A figure as wide as the page, and its axes."""
    figure = Figure(figsize=(9, 0.5 + 2.3 * rows), layout="constrained")
    return figure, list(figure.subplots(rows, columns, squeeze=False, **shared).ravel())


def save(figure: Figure, name: str) -> None:
    figure.savefig(IMAGES / f"papers-{name}.png", dpi=100)
