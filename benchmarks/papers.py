"""Run the experiments of both papers: print the tables of docs/methods/papers.md and redraw its plots.

python -m benchmarks.papers DATA_FOLDER [EXPERIMENT ...]
"""

import argparse
from pathlib import Path

from benchmarks import papers_labelling, papers_ranking


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    experiments = {
        "roc": papers_ranking.roc,
        "noise": papers_ranking.noise,
        "sizes": papers_ranking.sizes,
        "threshold": papers_ranking.threshold,
        "cora": lambda: papers_ranking.cora(arguments.data),
        "moons": papers_labelling.moons,
        "table": papers_labelling.table,
    }
    parser.add_argument("data", type=Path, help="the folder that holds graphs/cora_full_ml")
    parser.add_argument("experiments", nargs="*", help=f"any of {', '.join(experiments)}; all by default")
    arguments = parser.parse_args()
    if unknown := set(arguments.experiments) - set(experiments):
        parser.error(f"no experiment is called {', '.join(unknown)}")
    for name in arguments.experiments or experiments:
        print(f"\n## {name}\n", flush=True)
        experiments[name]()


if __name__ == "__main__":
    main()
