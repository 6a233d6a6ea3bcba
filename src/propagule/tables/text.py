"""Turn free text into short vectors, learnt from the column itself.

A text is the TF-IDF of the character n-grams of its words, which forgives misspellings and endings, projected on
the leading singular vectors (latent semantic analysis). N-grams are cut once for each distinct word.
"""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from propagule.engine.sampling import sample_rows
from propagule.tables.scaling import normalise_rows

AXES = 128  # more add little accuracy, and cost time in every neighbour search
GRAMS = (2, 4)  # lengths of the n-grams, counting the space on each side of a word
MOST_GRAMS = 30_000  # bounds the size of a saved encoder
SAMPLE_TEXTS = 20_000  # enough to learn the axes from


def _word_counts(texts: pa.Array) -> tuple[sparse.csr_array, list[str]]:
    """Damped counts of each word in each text, and the words."""
    spaced = pc.replace_substring_regex(texts, r"[^\pL\pN\pM]+", " ")
    split = pc.ascii_split_whitespace(pc.ascii_trim_whitespace(spaced))
    encoded = pc.list_flatten(split).dictionary_encode()
    codes, words = encoded.indices.to_numpy(), encoded.dictionary.to_pylist()
    rows = np.asarray(pc.list_parent_indices(split))
    counts = sparse.csr_array((np.ones(len(codes), np.float32), (rows, codes)), shape=(len(texts), len(words)))
    counts.data = 1 + np.log(counts.data)
    return counts, words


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
        from sklearn.feature_extraction.text import CountVectorizer

        counts, words = _word_counts(pc.utf8_lower(texts))
        cutter = CountVectorizer(analyzer="char_wb", ngram_range=GRAMS, vocabulary=self.grams, dtype=np.float32)
        points = counts @ (cutter.transform(words) @ self.axes)
        normalise_rows(points)
        return points


def fit_grams(texts: pa.Array) -> Grams | None:
    """Learn the axes of distinct texts in lower case, or give None if they have no words."""
    from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
    from sklearn.utils.extmath import randomized_svd

    texts = texts.sort().take(sample_rows(len(texts), SAMPLE_TEXTS))
    counts, words = _word_counts(pc.utf8_slice_codeunits(texts, 0, 2000))
    if not any(words):
        return None
    cutter = CountVectorizer(analyzer="char_wb", ngram_range=GRAMS, dtype=np.float32)
    grams = counts @ sparse.csr_array(cutter.fit_transform(words))
    frequency = np.bincount(grams.indices, minlength=grams.shape[1])
    kept = np.argsort(-frequency, kind="stable")[:MOST_GRAMS]
    tfidf = TfidfTransformer()
    weighted = tfidf.fit_transform(grams[:, kept])
    _, values, axes = randomized_svd(weighted, min(AXES, *weighted.shape), n_iter=2, random_state=0)
    axes = axes[values > 1e-4 * values[0]]
    names = cutter.get_feature_names_out()[kept].tolist()
    return Grams(names, np.ascontiguousarray((axes * tfidf.idf_).T, np.float32))
