"""The time that a label takes on the labelling page: from the key to the next item, saved and drawn in Chromium.

python -m benchmarks.labelling_page [--rows 100000] [--classes 77] [--labels 200]

The rows are Gaussian clusters in 64 dimensions with a line of text each. A script gives the true classes faster than a
person could, so that the model is learning most of the time.
"""

import argparse
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.datasets import make_blobs

from benchmarks.browser import chromium, labelling_page, until

PAUSE_SECONDS = 0.3
NAME = "document.querySelector('.heading bdi')?.textContent"
TIME_A_LABEL = """
const [label, done] = arguments, search = document.getElementById("search");
const learning = document.getElementById("status").textContent.includes("Learning");
search.value = label;
search.dispatchEvent(new Event("input"));
new MutationObserver((_, observer) => {
  observer.disconnect();
  requestAnimationFrame(() => setTimeout(() => done([performance.now() - start, learning])));
}).observe(document.getElementById("item"), { childList: true });
const start = performance.now();
search.dispatchEvent(new KeyboardEvent("keydown", { key: "Enter", shiftKey: true, bubbles: true }));
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in ("--rows", 100_000), ("--classes", 77), ("--labels", 200):
        parser.add_argument(name, type=int, default=default)
    options = parser.parse_args()
    points, classes = make_blobs(options.rows, 64, centers=options.classes, cluster_std=8, random_state=0)
    with TemporaryDirectory() as folder, chromium() as browser:
        features, rows, answers = (Path(folder, name) for name in ("points.npy", "rows.csv", "answers.csv"))
        np.save(features, points.astype(np.float32))
        pd.DataFrame({"text": [f"This is message number {row}" for row in range(options.rows)]}).to_csv(
            rows, index=False
        )
        start = time.perf_counter()
        with labelling_page("--features", features, "--rows", rows, "-o", answers) as (address, _):
            browser.get(address)
            until(browser, NAME)
            print(f"First item after {time.perf_counter() - start:.1f} s")
            timings = []
            for _ in range(options.labels):
                row = int(until(browser, NAME).removeprefix("Row "))
                timings.append(browser.execute_async_script(TIME_A_LABEL, f"class {classes[row]}"))
                time.sleep(PAUSE_SECONDS)
        assert len(pd.read_csv(answers)) == options.labels
    milliseconds, learning = np.array(timings).T
    median, slow, slowest = np.percentile(milliseconds, [50, 95, 100])
    print(f"A label: median {median:.0f} ms, 95th percentile {slow:.0f} ms, slowest {slowest:.0f} ms")
    print(f"The model was learning during {learning.mean():.0%} of the {options.labels} labels")


if __name__ == "__main__":
    main()
