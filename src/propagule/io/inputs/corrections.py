"""Find what a person has typed into a file, so that it can be read back and is never written over.

A file of results ends with a copy of its answers, such as `label_as_written`. Where the two differ, a person has
corrected the answer.
"""

import hashlib
import re
import shutil
from collections.abc import Collection, Hashable
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from propagule.errors import InputError
from propagule.ids import few, texts
from propagule.io.delimited.splitting import Knows
from propagule.io.formats.table import Columns, open_table
from propagule.io.inputs.rounds import LABEL_COLUMNS
from propagule.io.opening import NoRowsError, declaring, reading
from propagule.io.outputs.table import unescape
from propagule.progress import advise, quietly
from propagule.tables.naming import first_named

ANSWER_COLUMNS = [*LABEL_COLUMNS, "value", "tags", "tag"]
# The columns that the jobs write. Any other in a file of results is the table's own, or was added by hand.
_WRITTEN = re.compile(
    r"node|name|label|value|tags|confidence|given|trust|likelier|likeliest|novelty|low|high|expected|missing|proposed"
    r"|set|rank|score|given_score|z|q_value|why|path|familiarity|p_.*|.*_as_written|.*_in_table"
)


def with_copy_of_answers(table: pd.DataFrame) -> pd.DataFrame:
    """A table of results as a file holds it. One with no answers, such as a round or a ranking, is unchanged."""
    name = next((name for name in table.columns[:3] if name in ANSWER_COLUMNS), None)
    is_answered = name is not None and table[name].notna().any()
    return table.assign(**{f"{name}_as_written": table[name]}) if is_answered else table


def corrected(columns: Columns, name: Hashable) -> pa.Array | None:
    """Which of the answers in a column differ from their copy, or None if it has none."""
    if (copy := columns.get(f"{name}_as_written")) is None:
        return None
    return pc.not_equal(texts(columns[name]).fill_null(""), texts(copy).fill_null(""))


def typed_labels(path: Path, knows: Knows, own_columns: Collection[Hashable]) -> set[tuple[str, str | None]]:
    """The pairs of a node and a label that a person may have typed into the file at `path`.

    It is an InputError if the file cannot be read, or is a result with an added column, other than the table's own.
    A result with no copy of its answers, such as one that was piped, shows no corrections, so a backup of it is made.
    """
    try:
        with quietly(), declaring(None, {}), reading(path):
            table = open_table(path, usual_header=False, named=ANSWER_COLUMNS)
            names = table.names
            is_ours = names[0] in ("node", "set") and len(names) > 2
            foreign = [name for name in names if not _WRITTEN.fullmatch(str(name)) and name not in own_columns]
            named = first_named(names, ANSWER_COLUMNS)
            label = named or (names[1] if len(names) == 2 and names[1] != "score" else None)
            wanted = {names[0], label, f"{label}_as_written", *(foreign if is_ours else ())}
            columns = table.read([name for name in names if name in wanted])
    except InputError as error:
        if isinstance(error.__cause__, NoRowsError):
            return set()
        raise InputError(
            f"{path} cannot be read, and may hold labels that would be lost. Choose another name, or delete it."
        ) from error
    if is_ours and (added := [name for name in foreign if columns[name].null_count < len(columns[name])]):
        raise InputError(f"{path} has columns that would be lost: {few(added)}. Choose another name, or delete it.")
    if is_ours and {"label", "confidence", "given"} <= set(names) and "label_as_written" not in names:
        advise(f"{path} does not show whether you corrected any label in it, so it is kept as {_back_up(path)}.")
        return set()
    nodes = unescape(texts(columns[names[0]]))
    if label is None or (named is None and not knows(nodes.drop_null().to_pylist()).any()):
        return set()
    labels, changed = unescape(texts(columns[label])), corrected(columns, label)
    typed = labels.is_valid() if changed is None else changed
    return set(zip(nodes.filter(typed).to_pylist(), labels.filter(typed).to_pylist(), strict=True))


def _back_up(path: Path) -> Path:
    """Copy a file to a name that follows from its content, so that no other backup is replaced."""
    with path.open("rb") as file:
        backup = path.with_name(f"{path.name}.{hashlib.file_digest(file, 'sha256').hexdigest()[:8]}.bak")
    backup.touch(0o600)
    return Path(shutil.copy2(path, backup))
