"""Find the rare classes that may be common ones, mistyped."""

import re
from collections.abc import Sequence

import numpy as np

MOST_SLIPS = 3  # The same slip is seldom made more often than this.
SHORTEST = 4  # In shorter words one letter is a meaning, as in "B cell" and "T cell".


def misspelt_classes(classes: Sequence[object] | np.ndarray, codes: np.ndarray) -> np.ndarray:
    """For each class, the code of a class with more labels that it is spelt like, or -1.

    Only a class with very few labels can be a slip. Two names are alike if they differ in spaces and punctuation
    between words, or by one letter that is missing, added, changed or moved. Digits must agree. Spelling alone proves
    nothing ("typical", "atypical"), so the caller also checks that the rare class lies in the common one.
    """
    counts = np.bincount(codes, minlength=len(classes))
    meant = np.full(len(classes), -1)
    commonest: dict[str, int] = {}
    for code in np.argsort(-counts, kind="stable"):
        variants = _variants(name) if isinstance(name := classes[code], str) else set()
        alike = [commonest[text] for text in variants if text in commonest and counts[commonest[text]] > counts[code]]
        if alike and counts[code] <= MOST_SLIPS:
            meant[code] = max(sorted(alike), key=counts.__getitem__)
        else:
            commonest |= dict.fromkeys(variants - commonest.keys(), code)
    return meant


def _variants(name: str) -> set[str]:
    """The name without separators, and that with any one letter left out. Names that are alike share one of these."""
    words = [word for word in re.split(r"[\s_./]+|(?<=\w)-(?=\w)", name.lower()) if word]
    whole = "".join(words)
    in_long_word = [len(word) >= SHORTEST - 1 and len(whole) >= SHORTEST for word in words for _ in word]
    droppable = [place for place, letter in enumerate(whole[:200]) if letter.isalpha() and in_long_word[place]]
    return {whole, *(whole[:place] + whole[place + 1 :] for place in droppable)}
