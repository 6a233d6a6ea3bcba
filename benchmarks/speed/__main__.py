"""Time propagule beside its peers, and print Markdown tables. It needs Linux and the extra `benchmarks`."""

import argparse
import re
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

from benchmarks.speed import inputs
from benchmarks.speed.harness import measure

GROUPS = ["tables", "networks", "matrices", "seeds", "field", "rings", "methods", "commands", "growth", "shapes"]
PACKAGES = "numpy scipy numba pandas scikit-learn scikit-network graphlearning faiss-cpu pynndescent igraph networkit"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the data folder")
    parser.add_argument("--groups", nargs="+", choices=GROUPS, default=GROUPS)
    parser.add_argument("--only", default="", help="a regular expression that 'job: contender' must hold")
    options = parser.parse_args()
    inputs.FOLDER.mkdir(exist_ok=True)
    print(", ".join(f"{name} {version(name)}" for name in PACKAGES.split()))
    for group in options.groups:
        print(f"\n## {group}\n\n| Job | Contender | Seconds | Peak MB | Answer |\n|---|---|--:|--:|---|")
        last = None
        for entry in import_module(f"benchmarks.speed.{group}").entries(options.data):
            if re.search(options.only, f"{entry.job}: {entry.contender}"):
                seconds, peak, answer = measure(entry)
                job, last = "" if entry.job == last else f" {entry.job}", entry.job
                print(f"|{job} | {entry.contender} | {seconds:.3g} | {peak:,.0f} | {answer} |", flush=True)


if __name__ == "__main__":
    main()
