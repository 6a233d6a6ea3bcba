"""Redraw docs/images/report.png: the top of the report on scikit-learn's digits, from 100 labels of which 10 are wrong.

python -m benchmarks.report_picture
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.datasets import load_digits

import propagule as pg
from benchmarks.browser import chromium, set_screen
from benchmarks.papers_output import IMAGES
from propagule.report import write_labelling

NAMES = np.array(["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"])


def main() -> None:
    pixels, digits = load_digits(return_X_y=True)
    generator = np.random.default_rng(0)
    rows = np.concatenate([generator.choice(np.flatnonzero(digits == digit), 10, replace=False) for digit in range(10)])
    told = digits[rows]
    told[::10] = (told[::10] + generator.integers(1, 10, 10)) % 10
    graph = pg.Graph.from_features(pixels)
    result = pg.classify(graph, dict(zip(rows, NAMES[told], strict=True)))
    with TemporaryDirectory() as folder, chromium() as browser:
        page = Path(folder, "report.html")
        page.write_text(write_labelling(graph, result, title="Handwritten digits"), encoding="utf-8")
        set_screen(browser, 1100, 940, scale=1.1)
        browser.get(page.as_uri())
        browser.save_screenshot(IMAGES / "report.png")


if __name__ == "__main__":
    main()
