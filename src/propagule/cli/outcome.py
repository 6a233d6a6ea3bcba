"""What a command hands back to be delivered."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

Writer = Callable[[Path], None]
GLIMPSE = 10  # Rows that a terminal shows.


@dataclass(frozen=True)
class Outcome:
    """A `table` for -o or a pipe, the `glimpse` of it that a terminal shows, and the writers of other `files`.

    A writer's key is the option that names its file, such as "report". It is called only if that option was passed.
    One for "output" is used in place of the plain table.
    """

    table: Any = None
    glimpse: "pd.DataFrame | None" = None
    files: Mapping[str, Writer] = field(default_factory=dict)
