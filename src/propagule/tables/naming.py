"""The names of columns: which column a user means by one, and what one suggests."""

import re
from collections.abc import Hashable, Sequence
from typing import Literal, cast

from propagule.errors import InputError
from propagule.ids import few

ID_WORDS = {"id", "ids", "node", "nodes", "name", "barcode", "key"}
KIND_WORDS = {
    "account", "actor", "address", "author", "book", "card", "customer", "device", "disease", "document", "drug",
    "email", "gene", "group", "ip", "item", "merchant", "movie", "paper", "phone", "product", "tag", "user", "word",
}  # fmt: skip

Hint = Literal["label", "key", "row", "id", "thing", "code", "name", ""]

_OWNERS = "user|customer|client|account|acct|card|phone|device|merchant"
_NUMBERED = f"{_OWNERS}|cc|patient|subject|sample|record|order|item|serial|invoice|transaction|txn?"
# The first pattern that fits the name's words wins.
_HINTS: dict[Hint, str] = {
    "label": r"labels?",
    "key": r"(node )?id|node",
    "row": r"index|idx|no|nr|row ?(id|no|nr|num|number|index|names?)?|unnamed \d+|level 0",
    "id": rf"(.* )?(id|uuid|guid|barcode|sku|({_NUMBERED}) ?(id|no|nr|num|number|key))|id .*|key",
    "thing": rf"(.* )?({_OWNERS}|ip|e ?mail|address|iban|ssn)",
    "code": r"(?!.* of )(.* )?(code|zip|zipcode|postcode|mcc)",
    "name": rf"((full|first|last|{_NUMBERED}) ?)?name",
}
_ANY_HINT = re.compile("|".join(f"(?P<{hint}>{form})" for hint, form in _HINTS.items()))


def name_words(name: Hashable) -> list[str]:
    """The words of a column's name: `FromNodeId` and `from_node_id` give the same."""
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name)).lower())


def hint_of(name: Hashable) -> Hint:
    """What the name speaks of: labels, the nodes' ids, row numbers, other ids, things with ids, codes, or names."""
    found = _ANY_HINT.fullmatch(" ".join(name_words(name)))
    return cast(Hint, found.lastgroup) if found else "row" if name in ("", "#") else ""


def names_ids(name: Hashable) -> bool:
    """Whether a column's name suggests ids, as `id`, `user_id` and `account` do."""
    parts = name_words(name) if isinstance(name, str) else []
    return bool(parts) and (parts[0] == "id" or parts[-1] in ID_WORDS or parts[-1].removesuffix("s") in KIND_WORDS)


def is_row_number(name: Hashable) -> bool:
    """Whether this is what pandas and R call the row numbers that they save."""
    return name == "" or str(name).startswith("Unnamed: ")


def first_named(columns: Sequence[Hashable], names: Sequence[str]) -> Hashable | None:
    """The column called by the earliest of `names`, which are in lower case with spaces between their words."""
    spelt = {" ".join(name_words(column)): column for column in reversed(columns) if isinstance(column, str)}
    return next((spelt[name] for name in names if name in spelt), None)


def find_column(columns: Sequence[Hashable], wanted: Hashable) -> Hashable:
    """The column that the user means: by name, by name in another letter case, or by position from 1 or "last"."""
    names = list(columns)
    for spell in (str, lambda name: str(name).strip("# ").lower()):
        for name in names:
            if spell(name) == spell(wanted):
                return name
    if str(wanted).isdecimal() and 1 <= int(str(wanted)) <= len(names):
        return names[int(str(wanted)) - 1]
    if wanted == "last":
        return names[-1]
    raise InputError(f"There is no column {wanted!r}. The columns are {few(names, 15)}.")
