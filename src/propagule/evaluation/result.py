"""What `evaluate` returns."""

from dataclasses import dataclass
from html import escape
from itertools import combinations
from typing import Literal

import numpy as np
import pandas as pd

from propagule.errors import InputError
from propagule.evaluation.measures import FALSE_POSITIVE_RATES

SETTING = ["known", "wrong"]
GROUP = ["method", *SETTING]
Task = Literal["labelling", "ranking", "seeds", "numbers", "tags"]
# Beyond this many draws the normal approximation to the signed-rank test is as good as counting.
EXACT_DRAWS = 100


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """How each method did on labels that it was not shown.

    Attributes
    ----------
    task
        "labelling", "ranking" against known classes, the recovery of held-out "seeds", "numbers" or "tags".
    runs
        One row for each method, setting and draw: method, known, wrong, draw, then the measures.
    curves
        The true-positive rates of each run, at the false-positive rates that `roc` lists.
    protocol
        What was shown and what was hidden, in words.
    """

    task: Task
    runs: pd.DataFrame
    curves: np.ndarray
    protocol: str

    @property
    def measures(self) -> list[str]:
        """The names of the measures. The first decides which method is called best."""
        return list(self.runs.columns.drop([*GROUP, "draw"]))

    @property
    def summary(self) -> str:
        """The protocol, and the best method at the first setting, in a few sentences."""
        frame, main = self.to_frame(), self.measures[0]
        first = frame[(frame[SETTING] == frame[SETTING].iloc[0]).all(axis=1)]
        best = first.loc[first[main].idxmax()]
        where = f" at known={best['known']:g} and wrong={best['wrong']:g}" if len(first) < len(frame) else ""
        name = {"r2": "R²", "micro_f1": "micro F1"}.get(main, main.replace("_", " "))
        verdict = f"The best {name}{where} is {best[main]:.3f}, by {best['method']}."
        close = first.loc[first["p_value"] >= 0.05, "method"]
        if self.task == "seeds":
            verdict += f" Its top 100 candidates hold {best['recall_at_100']:.0%} of the held-out seeds."
        if self.task == "numbers":
            verdict += f" Its 90% intervals hold {best['coverage']:.0%} of the hidden values."
        if len(close):
            verdict += f" These draws cannot tell it from {', '.join(close)} (p ≥ 0.05)."
        return f"{self.protocol} {verdict}"

    def to_frame(self) -> pd.DataFrame:
        """One row for each method and setting.

        It holds each measure's mean and standard deviation over the draws, their number, and the `p_value` of the
        paired Wilcoxon test against the best method of that setting, on the first measure.
        """
        groups = self.runs.groupby(GROUP, sort=False)
        values = groups[self.measures]
        frame = values.mean().join(values.std().add_suffix("_std")).assign(draws=groups.size())
        tests = {}
        for setting, table in self._paired(self.measures[0]):
            best = table.mean().idxmax()
            for method in table.columns.drop(best):
                tests[method, *setting] = wilcoxon(table[best] - table[method])
        return frame.assign(p_value=[tests.get(key, np.nan) for key in frame.index]).reset_index()

    def compare(self, measure: str | None = None) -> pd.DataFrame:
        """For each setting and pair of methods, the mean of `method` minus `other`, and its Wilcoxon p-value.

        The `measure` is one of `measures`, by default the first.
        """
        measure = measure or self.measures[0]
        if measure not in self.measures:
            raise InputError(f"There is no measure {measure!r}. Choose from {', '.join(self.measures)}.")
        rows = []
        for setting, table in self._paired(measure):
            for method, other in combinations(table.columns, 2):
                gaps = table[method] - table[other]
                rows.append((method, other, *setting, gaps.mean(), wilcoxon(gaps)))
        return pd.DataFrame(rows, columns=["method", "other", *SETTING, "difference", "p_value"])

    def roc(self) -> pd.DataFrame:
        """The mean ROC curve of each method and setting: method, known, wrong, fpr, tpr, tpr_std."""
        runs = self.runs[GROUP].iloc[np.arange(len(self.runs)).repeat(len(FALSE_POSITIVE_RATES))]
        points = runs.assign(fpr=np.tile(FALSE_POSITIVE_RATES, len(self.runs)), tpr=self.curves.ravel())
        return points.groupby([*GROUP, "fpr"], sort=False)["tpr"].agg(tpr="mean", tpr_std="std").reset_index()

    def _paired(self, measure: str) -> list[tuple[tuple, pd.DataFrame]]:
        """For each setting, a table of draws by methods."""
        return [
            (setting, runs.pivot(index="draw", columns="method", values=measure)[runs["method"].unique()])
            for setting, runs in self.runs.groupby(SETTING, sort=False)
        ]

    def _short_frame(self) -> pd.DataFrame:
        return self.to_frame()[[*GROUP, *self.measures[:4], "p_value"]].round(3)

    def __repr__(self) -> str:
        return f"Evaluation of {self.task}\n{self._short_frame().to_string(index=False, na_rep='')}"

    def _repr_html_(self) -> str:
        return f"<p>{escape(self.summary)}</p>{self._short_frame().to_html(index=False, na_rep='', border=0)}"


def wilcoxon(differences: pd.Series) -> float:
    """The two-sided p-value of the signed-rank test. It is 1 where nothing differs."""
    from scipy import stats  # Slow to import, and needed only here.

    # Rounding keeps gaps that are equal, such as one more right answer, tied.
    gaps = differences.dropna().to_numpy().round(12)
    gaps = gaps[gaps != 0]
    if len(gaps) > EXACT_DRAWS:
        return float(stats.wilcoxon(gaps, method="asymptotic").pvalue)
    # With ties SciPy tries every sign, for up to half a second a test. This counts sums of doubled mid-ranks instead.
    ranks = np.rint(2 * stats.rankdata(np.abs(gaps))).astype(int)
    chances = np.zeros(ranks.sum() + 1)
    chances[0] = 1
    for rank in ranks:
        chances = (chances + np.roll(chances, rank)) / 2
    smaller = min(ranks[gaps > 0].sum(), ranks[gaps < 0].sum())
    return min(1.0, 2 * float(chances[: smaller + 1].sum()))
