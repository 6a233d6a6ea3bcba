"""Which of a row's own columns made it rank high."""

import numpy as np

from propagule.members.discriminant import Discriminant
from propagule.model.fit import Model

# The most columns that are named, and the least share of the first one's part that another must have.
NAMED, LEAST = 3, 0.2


def counted_columns(model: Model, rows: np.ndarray) -> list[str]:
    """For each row a text such as "columns: age low, country", by the discriminant's terms. It is empty if unknown."""
    features = model.graph.features
    member = next((each for each in model.members if each.view.kind == "narrow attributes"), None)
    if features is None or not isinstance(member, Discriminant):
        return [""] * len(rows)
    blocks = [block for block in features.blocks if block.kind in ("number", "category")]
    sources = [(str(origin), block.kind == "number") for block in blocks for origin in features.origins[block.axes]]
    sources += [(f"{features.schema.names[at]} gap", False) for at in features.gap_columns if features.schema]
    names, origins = np.unique([name for name, _ in sources], return_inverse=True)
    numbers = np.array([number for _, number in sources])
    texts, coefficients = [], member.coefficients(model.labels)
    for centred in member.view.points[rows] - member.centre:
        parts = np.bincount(origins, centred * coefficients)
        signs = np.sign(np.bincount(origins, centred * numbers) * (np.bincount(origins) == 1)).astype(int)
        best = [column for column in np.argsort(-parts)[:NAMED] if parts[column] > max(LEAST * parts.max(), 0)]
        words = ", ".join(f"{names[column]}{('', ' high', ' low')[signs[column]]}" for column in best)
        texts.append(words and f"columns: {words}")
    return texts
