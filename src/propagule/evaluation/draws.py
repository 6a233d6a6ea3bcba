"""Which labels a method is shown, which of those are made wrong, and which are kept back to judge it."""

from dataclasses import dataclass

import numpy as np

from propagule.errors import InputError


@dataclass(frozen=True)
class Draw:
    """One trial. Rows are sorted, so that their order tells a method nothing."""

    shown: np.ndarray  # rows
    told: np.ndarray  # what each of those is said to have: a class, a value or a row of tags
    hidden: np.ndarray  # rows
    truth: np.ndarray  # what each of those has

    @property
    def key(self) -> bytes:
        """Equal for two draws that tell a method the same."""
        return self.shown.tobytes() + self.told.tobytes()


def choose(rows: np.ndarray, known: float, number: int, seed: tuple[int, ...]) -> np.ndarray:
    """The rows of one class that draw `number` shows: `known` of them, or that share if it is below 1.

    At least one is shown and, if there are two, at least one is hidden. Successive draws hide different rows until
    the class is used up, as in cross-validation, so that each of a few labels is judged about equally often.
    """
    wanted = int(known) if known >= 1 else round(known * len(rows))
    hidden = len(rows) - max(1, min(wanted, len(rows) - 1))
    if hidden == 0:
        return rows
    cycle, fold = divmod(number, len(rows) // hidden)
    order = np.random.default_rng([*seed, cycle]).permutation(rows)
    return np.roll(order, fold * hidden)[: len(rows) - hidden]


def mislabel(shown: np.ndarray, codes: np.ndarray, wrong: float, generator: np.random.Generator) -> Draw:
    """Show the rows `shown`, with the share `wrong` moved to other classes. `codes` is -1 where unknown.

    Each class keeps one right label, or no method could name it.
    """
    shown = np.sort(shown)
    told = codes[shown]
    order = generator.permutation(len(shown))
    classes, first = np.unique(told[order], return_index=True)
    movable = np.delete(order, first)
    count = round(wrong * len(shown))
    if count > len(movable):
        raise InputError(
            f"wrong={wrong:g} asks for {count} wrong labels among {len(shown)}, but each of the {len(classes)} classes "
            "must keep a right one. Lower wrong, or raise known."
        )
    moved = movable[:count]
    steps = generator.integers(1, len(classes), len(movable))[:count]
    told[moved] = classes[(np.searchsorted(classes, told[moved]) + steps) % len(classes)]
    hidden = _remaining(codes >= 0, shown)
    return Draw(shown, told, hidden, codes[hidden])


def add_wrong_seeds(
    right: np.ndarray, members: np.ndarray, judged: np.ndarray, wrong: float, generator: np.random.Generator
) -> Draw:
    """Show the rows `right`, and enough non-members to be the share `wrong` of all seeds.

    The mask `judged` holds the nodes whose membership is taken as known. No seed, right or wrong, is judged.
    """
    others = np.flatnonzero(judged & ~members)
    count = round(len(right) * wrong / (1 - wrong))
    if count >= len(others):
        raise InputError(
            f"There are {len(others)} nodes outside the class to be ranked, too few to supply {count} wrong seeds "
            "and leave some to rank against. Lower wrong or known, or add nodes of other classes."
        )
    shown = np.sort(np.concatenate([right, generator.choice(others, count, replace=False)]))
    hidden = _remaining(judged, shown)
    return Draw(shown, np.ones(len(shown), dtype=bool), hidden, members[hidden])


def _remaining(mask: np.ndarray, rows: np.ndarray) -> np.ndarray:
    mask = mask.copy()
    mask[rows] = False
    return np.flatnonzero(mask)
