"""The schema: what each column of a table is."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

from propagule.errors import InputError
from propagule.ids import few

FEATURE_ROLES = ("number", "date", "category", "text")
LEFT_OUT_ROLES = ("id", "label", "unused")
ROLES = (*FEATURE_ROLES, "link", *LEFT_OUT_ROLES)


@dataclass(frozen=True)
class Column:
    """One column's role, the `reason` for it where that is not plain, and how its cells are read."""

    role: str
    reason: str = ""
    decimal_mark: str = "."
    day_first: bool = False
    century: float | None = None  # Years of two digits fall in the hundred years from this time, in seconds.
    length: int = 0  # Of the vector in each cell, if the cells hold vectors.


NUMBERS = Column("number")


@dataclass(frozen=True, repr=False)
class Schema:
    """The `names` of a table's columns and what they are. Print it to see the roles and their reasons.

    A table without names has a range for them. `key` is the column that names the rows, if one does.
    """

    names: Sequence[Hashable]
    columns: Sequence[Column]
    key: Hashable = None

    def __getitem__(self, name: Hashable) -> Column:
        return self.columns[self.position(name)]

    def position(self, name: Hashable) -> int:
        """The place of a column, counting from 0."""
        return position_of(self._places, name)

    def role(self, name: Hashable) -> str:
        """The role of a column."""
        return self[name].role

    def positions(self, *roles: str) -> list[int]:
        """The places of the columns that have one of these roles."""
        return [place for place, column in enumerate(self.columns) if column.role in roles]

    def named(self, *roles: str) -> list[Hashable]:
        """The names of the columns that have one of these roles."""
        return [self.names[place] for place in self.positions(*roles)]

    def without(self, reasons: Mapping[Hashable, str]) -> "Schema":
        """The same with some columns unused, each for its reason."""
        columns = list(self.columns)
        for name, reason in reasons.items():
            columns[self.position(name)] = Column("unused", reason)
        return replace(self, columns=columns)

    def to_json(self) -> dict[str, Any]:
        """As plain data. Only the columns that are not plain numbers are spelt out."""
        counted = self.names == range(len(self.names))
        columns = {str(place): asdict(column) for place, column in enumerate(self.columns) if column != NUMBERS}
        return {"names": len(self.names) if counted else list(self.names), "columns": columns, "key": self.key}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Schema":
        """The schema that gave `data`."""
        names = range(data["names"]) if isinstance(data["names"], int) else data["names"]
        special = {int(place): Column(**fields) for place, fields in data["columns"].items()}
        return cls(names, [special.get(place, NUMBERS) for place in range(len(names))], data["key"])

    def __repr__(self) -> str:
        groups: dict[tuple[str, str], list[Hashable]] = {}
        for name, column in zip(self.names, self.columns, strict=True):
            groups.setdefault((column.role, column.reason), []).append(name)
        lines = []
        for (role, reason), names in sorted(groups.items(), key=lambda group: ROLES.index(group[0][0])):
            count = f" ({len(names):,} columns)" * (len(names) > 20)
            lines.append(f"{role:<9}{few(names, 20)}{count}{f': {reason}' * bool(reason)}")
        return "\n".join(lines)

    @cached_property
    def _places(self) -> dict[Hashable, int]:
        return {name: place for place, name in enumerate(self.names)}


def position_of(places: Mapping[Hashable, int], name: Hashable) -> int:
    """The place of the column that a user names."""
    if name not in places:
        raise InputError(f"There is no column {name!r}. The columns are {few(places, 15)}.")
    return places[name]
