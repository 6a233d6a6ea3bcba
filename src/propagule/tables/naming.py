"""What the name of a column suggests. A name alone never decides more than which column holds the labels."""

import re
from collections.abc import Hashable
from typing import Literal, cast

Hint = Literal["label", "key", "row", "id", "thing", "code", "name", ""]

_OWNERS = "user|customer|client|account|acct|card|phone|device|merchant"
_NUMBERED = f"{_OWNERS}|cc|patient|subject|sample|record|order|item|serial|invoice|transaction|txn?"
# The first pattern that fits the name's words wins.
_HINTS: dict[Hint, str] = {
    "label": r"labels?",
    "key": r"(node )?id|node",
    "row": r"index|idx|no|nr|#|row ?(id|no|nr|num|number|index|names?)?|unnamed \d+|level 0",
    "id": rf"(.* )?(id|uuid|guid|barcode|sku|({_NUMBERED}) ?(id|no|nr|num|number|key))|id .*|key",
    "thing": rf"(.* )?({_OWNERS}|ip|e ?mail|address|iban|ssn)",
    "code": r"(?!.* of )(.* )?(code|zip|zipcode|postcode|mcc)",
    "name": rf"((full|first|last|{_NUMBERED}) ?)?name",
}
_ANY_HINT = re.compile("|".join(f"(?P<{hint}>{form})" for hint, form in _HINTS.items()))


def words_of(name: Hashable) -> list[str]:
    """`PassengerId` and `passenger_id` give the same."""
    return re.findall(r"[^\W_]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name)).lower())


def hint_of(name: Hashable) -> Hint:
    """What the name speaks of: labels, the nodes' ids, row numbers, other ids, things with ids, codes, or names."""
    found = _ANY_HINT.fullmatch(" ".join(words_of(name)))
    return cast(Hint, found.lastgroup) if found else "row" if name == "" else ""
