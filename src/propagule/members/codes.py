"""Output codes (Dietterich and Bakiri, 1995), with which hundreds of classes are spread in far fewer columns."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from propagule.engine.softmax import softmax, standardised
from propagule.members.labels import Labels

# The fewest groups of a code. With a column for their total, they fill two of the solver's panels.
GROUPS = 63


class Code:
    """The plain code, whose one problem is the classes themselves. Scores in code are nodes × problems × groups."""

    count = 1  # Of the problems.

    def encode(self, labels: Labels) -> list[Labels]:
        """The labels of each problem."""
        return [labels]

    def decode(self, scores: np.ndarray) -> np.ndarray:
        """From scores in code to those of the classes."""
        return scores[:, 0]

    def soft_labels(self, scores: np.ndarray) -> np.ndarray:
        """From scores in code to each node's shares of the groups."""
        return softmax(standardised(scores[:, 0]))[:, None]


class CompactCode(Code):
    """Three problems, each of which deals the classes into groups. A class scores the sum of its three groups.

    No two classes are together twice, and few classes reach any one node, so the three answers single out its class.
    """

    count = 3

    def __init__(self, classes: int) -> None:
        groups = max(GROUPS, math.isqrt(classes) + 1 | 1)  # Only with an odd number is no pair together twice.
        runs, places = np.divmod(np.arange(classes)[:, None], groups)
        self.marks = np.eye(groups, dtype=np.float32)[(places + runs * np.arange(self.count)) % groups]

    def encode(self, labels: Labels) -> list[Labels]:
        codes = labels.targets.argmax(axis=1)
        return [Labels(labels.rows, marks[codes], labels.weights) for marks in self.marks.swapaxes(0, 1)]

    def decode(self, scores: np.ndarray) -> np.ndarray:
        classes, _, groups = self.marks.shape
        # Each run of classes has the groups in order, starting a little further on than the run before it.
        runs, rotations = -(-classes // groups), sliding_window_view(np.tile(scores, self.count), groups, axis=2)
        total = scores[:, :1] + rotations[:, 1, :runs]
        total += rotations[:, 2, : 2 * runs : 2]
        return total.reshape(len(scores), runs * groups)[:, :classes]

    def soft_labels(self, scores: np.ndarray) -> np.ndarray:
        """Among so many classes, the softmax would give nearly all to the likeliest anyway."""
        return self.marks[self.decode(scores).argmax(axis=1)]


def code_for(classes: int) -> Code:
    """A compact code, if that takes at most half of the columns."""
    return CompactCode(classes) if classes >= 2 * CompactCode.count * GROUPS else Code()
