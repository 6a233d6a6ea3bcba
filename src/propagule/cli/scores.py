"""The parts of `propagule rank` for scores in place of seeds, and for significance."""

from argparse import Namespace
from typing import TYPE_CHECKING, Any

from propagule.cli.options import COLUMN, INPUT, given
from propagule.errors import InputError
from propagule.progress import logger, stage

if TYPE_CHECKING:
    import pandas as pd

    from propagule import Ranking
    from propagule.io.inputs.dataset import Dataset

# The false discovery rate at which the summary counts.
RATE = 0.05
# The options that mean something only beside seeds.
FOR_SEEDS = [
    "seeds",
    "seed_weight",
    "seed_p_value",
    "set_column",
    "negatives",
    "verdict_column",
    "confirmed",
    "cleared",
    "why",
]


def add_scores(add: Any) -> None:
    """Add the options that name the scores, with a group's `add_argument`."""
    add("--scores", **INPUT, help="in place of seeds: a table with a score or a p-value for many nodes")
    add("--score-column", **COLUMN, help="the scores in it; high ones lead, unless it is called pvalue or the like")


def read_given_scores(options: Namespace, data: "Dataset") -> "pd.Series | None":
    """The scores, or None if the job starts from seeds."""
    if options.scores is None:
        if options.score_column is not None:
            raise InputError("--score-column names a column of the file in --scores. Pass that file.")
        return None
    if clashes := [name for name, value in given(options, *FOR_SEEDS).items() if value or name == "why"]:
        raise InputError(
            f"--{clashes[0].replace('_', '-')} is for seeds, and does not go with --scores. Leave one out."
        )
    from propagule.io.inputs.scores import read_scores

    return read_scores(options.scores, data.directory, **given(options, "node_column", "score_column"))


def with_significance(ranking: "Ranking", summarise: bool) -> "pd.DataFrame":
    """The ranking's table with z, p and q. To `summarise` is to say how many pass."""
    with stage("Shuffling"):
        tests = ranking.significance().drop(columns="node")
    if summarise:
        passed, tested = tests["q_value"].le(RATE).sum(), tests["q_value"].count()
        subject = "seeds" if ranking.given_scores is None else "high scores"
        whole = "" if ranking.p_value is None else f" The list's own p-value: {_shown(ranking.p_value)}."
        logger.info(f"Significantly close to {subject}, at q ≤ {RATE}: {passed:,} of {tested:,} nodes.{whole}")
    return ranking.to_frame().join(tests)


def _shown(p: float) -> str:
    """It comes from an approximation, whose far tail should not be quoted."""
    return f"{p:.2g}" if p >= 1e-4 else "under 0.0001"
