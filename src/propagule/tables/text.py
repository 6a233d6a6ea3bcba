"""Turn free text into short vectors, learnt from the column itself.

A text is the TF-IDF of the character n-grams of its words, which forgives misspellings and endings, projected on
the leading singular vectors (latent semantic analysis). N-grams are cut once for each distinct word.
"""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from propagule.engine.threads import serial_blas
from propagule.neighbours.projection import leading_axes
from propagule.tables.scaling import normalise_rows

AXES = 128  # more add little accuracy, and cost time in every neighbour search
GRAM_LENGTHS = (2, 3, 4)  # counting the space on each side of a word
MOST_GRAMS = 30_000  # bounds the size of a saved encoder
SAMPLE_TEXTS = 20_000  # enough to learn the axes from


def _counted(items: pa.Array, owners: np.ndarray, size: int) -> tuple[sparse.csr_array, pa.Array]:
    """How often each of `size` owners has each distinct item, and those items."""
    encoded = items.dictionary_encode()
    entries = np.ones(len(items), np.float32), (owners, encoded.indices.to_numpy())
    return sparse.csr_array(entries, shape=(size, len(encoded.dictionary))), encoded.dictionary


def _split(texts: pa.Array) -> tuple[sparse.csr_array, pa.Array]:
    pieces = pc.ascii_split_whitespace(pc.ascii_trim_whitespace(texts))
    return _counted(pieces.flatten(), np.asarray(pc.list_parent_indices(pieces)), len(texts))


def _word_counts(texts: pa.Array) -> tuple[sparse.csr_array, pa.Array]:
    """Damped counts of each word in each text, and the words. Punctuation is sought once in each distinct token."""
    tokens_in_texts, tokens = _split(texts)
    words_in_tokens, words = _split(pc.replace_substring_regex(pc.utf8_lower(tokens), r"[^\pL\pN\pM]+", " "))
    counts = tokens_in_texts @ words_in_tokens
    counts.data = 1 + np.log(counts.data)
    return counts, words


def _gram_counts(words: pa.Array) -> tuple[sparse.csr_array, pa.Array]:
    """The counts of each n-gram in each word, and the n-grams: scikit-learn's "char_wb", without its Python loop."""
    padded = [word and f" {word} " for word in words.to_pylist()]
    letters = pa.array(list("".join(padded)), pa.string())
    owners = np.repeat(np.arange(len(padded)), list(map(len, padded)))
    grams, holders = [], []
    for length in GRAM_LENGTHS:
        starts = np.flatnonzero(owners[length - 1 :] == owners[: 1 - length])
        grams.append(pc.binary_join_element_wise(*(letters.take(starts + place) for place in range(length)), ""))
        holders.append(owners[starts])
    return _counted(pa.concat_arrays(grams), np.concatenate(holders), len(words))


@dataclass(frozen=True)
class Grams:
    """The axes that were learnt from one column of free text."""

    grams: list[str]
    axes: np.ndarray  # one row an n-gram, with its inverse document frequency folded in

    @property
    def width(self) -> int:
        return self.axes.shape[1]

    def embed(self, texts: pa.Array) -> np.ndarray:
        """A vector of length 1 for each text."""
        counts, words = _word_counts(texts)
        grams_in_words, grams = _gram_counts(words)
        places = pc.index_in(grams, pa.array(self.grams, pa.string()))
        known = np.flatnonzero(places.is_valid())
        points = counts @ (grams_in_words[:, known] @ self.axes[places.drop_null().to_numpy()])
        normalise_rows(points)
        return points


def fit_grams(texts: pa.Array) -> Grams | None:
    """Learn the axes of some distinct texts, or give None if they have no words."""
    from sklearn.feature_extraction.text import TfidfTransformer

    counts, words = _word_counts(pc.utf8_slice_codeunits(texts, 0, 2000))
    grams_in_words, names = _gram_counts(words)
    if not len(names):
        return None
    grams = counts @ grams_in_words
    frequency = np.bincount(grams.indices, minlength=grams.shape[1])
    order = pc.sort_indices(names).to_numpy()
    kept = order[np.argsort(-frequency[order], kind="stable")[:MOST_GRAMS]]
    tfidf = TfidfTransformer()
    weighted = tfidf.fit_transform(grams[:, kept])
    with serial_blas():
        squares, axes = leading_axes(weighted, AXES, rounds=3)
    return Grams(names.take(kept).to_pylist(), axes.compress(squares > 0, axis=1) * tfidf.idf_[:, None].astype("f4"))
