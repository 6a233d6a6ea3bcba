"""Random graphs with planted classes, as in Galstyan and Cohen's experiments."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from propagule.errors import InputError
from propagule.graph.graph import Graph


def planted_graph(
    sizes: Sequence[int] = (200, 2000),
    within: float | Sequence[float] = (5, 10),
    between: float = 5,
    *,
    random_state: int | np.random.Generator | None = 0,
) -> tuple[Graph, np.ndarray]:
    """Draw a graph whose classes are known, in time and memory linear in its nodes and edges.

    Each pair inside class c is linked with probability within[c] / sizes[c], and each pair across classes with
    probability between / (the nodes outside class 0). With two classes, `within` is the paper's (z_aa, z_bb) and
    `between` its z_ab. The defaults are fitted to its ROC experiment.

    Parameters
    ----------
    sizes
        The number of nodes in each class.
    within
        The mean number of links from a node to its own class: one number, or one for each class.
    between
        The mean number of links from a node of class 0 to the other classes.
    random_state
        A seed or a NumPy generator.

    Returns
    -------
    The graph, and the class of each node: 0 for the first sizes[0] nodes, 1 for the next sizes[1], and so on.

    Examples
    --------
    >>> graph, classes = planted_graph((20, 30), within=4, between=1)
    >>> np.bincount(classes).tolist()
    [20, 30]
    """
    adjacency, classes = planted_adjacency(sizes, within, between, random_state=random_state)
    return Graph(adjacency), classes


def planted_adjacency(
    sizes: Sequence[int] = (200, 2000),
    within: float | Sequence[float] = (5, 10),
    between: float = 5,
    *,
    random_state: int | np.random.Generator | None = 0,
) -> tuple[sparse.csr_array, np.ndarray]:
    """The same as `planted_graph`, with a symmetric SciPy matrix in place of the graph."""
    inside, across = _probabilities(np.asarray(sizes), np.asarray(within, dtype=float), between)
    generator = np.random.default_rng(random_state)
    total, start, blocks = int(sum(sizes)), 0, []
    for size, probability in zip(map(int, sizes), inside, strict=True):
        square = _cells(size, size, probability, generator)
        later = _cells(size, total - start - size, across, generator)
        later[1] += size
        blocks += [start + square[:, square[0] < square[1]], start + later]
        start += size
    sources, targets = np.concatenate(blocks, axis=1)
    upper = sparse.csr_array((np.ones(len(sources)), (sources, targets)), shape=(total, total))
    return upper + upper.T, np.repeat(np.arange(len(sizes)), sizes)


def _probabilities(sizes: np.ndarray, within: np.ndarray, between: float) -> tuple[np.ndarray, float]:
    """The chance of a link inside each class, and across classes."""
    if sizes.ndim != 1 or len(sizes) < 2 or sizes.dtype.kind not in "iu" or sizes.min() < 1:
        raise InputError(f"sizes must be two or more positive whole numbers, such as (200, 2000), not {sizes}.")
    if within.shape not in ((), sizes.shape):
        raise InputError(f"within has {within.size} values for {len(sizes)} classes. Give one number, or one a class.")
    inside, across = within / sizes, between / sizes[1:].sum()
    if not all(0 <= chance <= 1 for chance in (*inside, across)):
        raise InputError(
            "within and between are mean numbers of links, so each must lie between 0 and the number of nodes that "
            "those links can go to. Lower them, or enlarge sizes."
        )
    return inside, across


def _cells(height: int, width: int, probability: float, generator: np.random.Generator) -> np.ndarray:
    """The rows and columns of the cells of a rectangle that are each kept with `probability`, without visiting all."""
    count = generator.binomial(height * width, probability)
    kept = generator.choice(height * width, count, replace=False, shuffle=False)
    return np.array(np.divmod(kept, width), dtype=np.int32)
