"""A fraud analyst's two tables, generated: accounts with shared identifiers, and payments."""

import numpy as np
import pandas as pd

RING = 10  # Accounts in a ring.
# For each identifier: the share of accounts with their household's value, and of a ring's members with its own.
SHARED = {"device": (0.3, 0.6), "card": (0.2, 0.4), "ip": (0.7, 0.5), "email": (0.0, 0.1), "address": (1.0, 0.2)}
# The value that a tenth of the accounts have in place of an identifier.
FILLERS = {"device": "unknown", "ip": "0.0.0.0"}


def planted_rings(size: int, draw: int = 0) -> tuple[pd.DataFrame, pd.DataFrame, np.ndarray]:
    """The accounts, five payments for each, and which accounts are in rings, as one in a hundred is."""
    rng = np.random.default_rng(draw)
    members = rng.choice(size, (size // (100 * RING), RING), replace=False)
    ring = np.full(size, -1)
    ring[members] = np.arange(len(members))[:, None]
    fraud, homes = ring >= 0, rng.integers(size, size=size)
    ids = "A" + pd.Index(np.arange(size)).astype("string[pyarrow]")
    columns = {}
    for name, (in_home, in_ring) in SHARED.items():
        numbers = np.where(rng.random(size) < in_home, homes, size + np.arange(size))
        numbers = np.where(fraud & (rng.random(size) < in_ring), 2 * size + ring, numbers)
        values = name[0] + pd.Series(rng.permutation(3 * size)[numbers], ids).astype("string[pyarrow]")
        columns[name] = values.mask(rng.random(size) < 0.1, FILLERS[name]) if name in FILLERS else values
    accounts = pd.DataFrame(columns).assign(
        age=rng.exponential(np.where(fraud, 250, 600)).round(), balance=rng.lognormal(6 - 0.5 * fraud, 2).round(2)
    )
    inside = np.c_[members.ravel(), rng.permuted(members, axis=1).ravel()]
    shops = rng.permutation(size)[(size * rng.random(5 * size) ** 4).astype(int)]
    ends = np.r_[np.c_[rng.integers(size, size=5 * size), shops], inside]
    amounts = rng.lognormal(4, 2, len(ends))
    return accounts, pd.DataFrame({"payer": ids[ends[:, 0]], "payee": ids[ends[:, 1]], "amount": amounts}), fraud
