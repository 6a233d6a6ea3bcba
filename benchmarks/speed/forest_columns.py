"""The columns that a practitioner would give a random forest on a field set, as in GADBench's RF-Graph."""

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfTransformer, TfidfVectorizer
from sklearn.preprocessing import normalize, scale

from benchmarks.field_sets import Arrays


def forest_columns(arrays: Arrays) -> np.ndarray:
    """A node's own columns and log degrees, with their means at one and two hops."""
    own = [] if arrays.features is None else [_encoded(arrays.features)]
    if not arrays.layers:
        return own[0]
    ways = [way for matrix in arrays.layers.values() for way in ([matrix, matrix.T] if arrays.directed else [matrix])]
    total = sum(arrays.layers.values())
    step = normalize(total.maximum(total.T), "l1")
    points = np.hstack([*own, scale(np.log1p([way.sum(axis=1) for way in ways]).T)])
    near = step @ points
    return np.hstack([points, near, step @ near])


def _encoded(table: pd.DataFrame | np.ndarray | sparse.csr_array) -> np.ndarray:
    """Standardised numbers and one-hot categories, or 128 axes of TF-IDF for counts and for a sole column of text."""
    if sparse.issparse(table):
        words = TfidfTransformer().fit_transform(table)
    elif (table := pd.DataFrame(table)).shape[1] == 1:
        grams = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 4), min_df=2, sublinear_tf=True)
        words = grams.fit_transform(table.iloc[:, 0])
    else:
        numbers = table.select_dtypes("number")
        parts = [scale(numbers.fillna(numbers.median()))] if numbers.shape[1] else []
        if numbers.shape[1] < table.shape[1]:
            parts.append(pd.get_dummies(table.drop(columns=numbers.columns), dummy_na=True).to_numpy(float))
        return np.hstack(parts)
    return normalize(TruncatedSVD(128, random_state=0).fit_transform(words))
