"""The file of answers: a plain table of nodes and labels, which is whole and on disk after every change."""

import csv
import io
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from filelock import FileLock, Timeout

from propagule.atomic import replacing
from propagule.errors import InputError
from propagule.io.formats.table import Columns
from propagule.io.inputs.rounds import follow_rows
from propagule.io.outputs.table import escape, unescape
from propagule.page.items import Items
from propagule.progress import advise

BYTE_ORDER_MARK = "\ufeff"
REMEDY = "To start from it, pass it with --labels or --seeds, and give -o a new name."


@contextmanager
def sole_use(path: Path) -> Iterator[None]:
    """Keep other processes' pages off `path`. The system frees the lock when a process ends, however it ends."""
    final = path.resolve()
    marker = final.with_name(f".{final.name}.lock")
    try:
        held = FileLock(marker, thread_local=False).acquire(timeout=0)
    except Timeout:
        raise InputError(f"Another page is saving to {path}. Use that one, stop it, or give -o another name.") from None
    with held:
        try:
            yield
        finally:
            with suppress(OSError):  # Windows keeps an open file, and there the library removes it.
                marker.unlink()


class Line(NamedTuple):
    """One record of the file, as it is written there and as cells."""

    text: str
    cells: list[str]
    row: int = -1  # The node that it is about, or -1.


class AnswerFile:
    """A CSV or TSV file with the columns node and label. A blank label marks a node that was skipped.

    The user may edit the file, even while it is in use. Lines whose answer does not change keep their every byte, and
    the others keep their other cells. If there are `verdicts`, they are the only labels.
    """

    def __init__(self, path: Path, items: Items, verdicts: Collection[str] = ()) -> None:
        self.path, self._items, self._verdicts = path, items, verdicts
        self.answers: dict[int, str] = {}  # By row, in the order of the file.
        self._lines: list[Line] = []
        self._saved = b""
        self._read(self._contents())

    def refresh(self) -> bool:
        """Read the file again if someone else has changed it, and say whether they had. A lost file is not a change."""
        contents = self._contents()
        if changed := bool(contents) and contents != self._saved:
            self._read(contents)
        return changed

    def save(self, changes: Mapping[int, str | None]) -> None:
        """Give rows these labels, where None removes a row's line. After an error nothing has changed."""
        lines = []
        for line in self._lines:
            if line.row not in changes:
                lines.append(line)
            elif (label := changes[line.row]) is not None:
                lines.append(self._labelled(line.cells, line.row, label))
        for row, label in changes.items():
            if row not in self.answers and label is not None:
                own = self._items.line(row)
                lines.append(self._labelled(_escaped([own.get(name, "") for name in self._names]), row, label))
        contents = "".join([self._header, *(line.text for line in lines)]).encode()
        with replacing(self.path) as draft:
            draft.write_bytes(contents)
        self._lines, self._saved = lines, contents
        self.answers = {row: label for row, label in {**self.answers, **changes}.items() if label is not None}

    def _contents(self) -> bytes:
        return self.path.read_bytes() if self.path.exists() else b""

    def _labelled(self, cells: list[str], row: int, label: str) -> Line:
        cells = [*cells[: self._label], *_escaped([label]), *cells[self._label + 1 :]]
        return Line(_record(cells, self._delimiter, self._ending), cells, row)

    def _read(self, contents: bytes) -> None:
        """Take in a whole file, or refuse it and change nothing."""
        try:
            self._take_in(contents.decode())
        except (UnicodeDecodeError, csv.Error) as error:
            raise InputError(f"{self.path} is not a table in UTF-8 ({error}). {REMEDY}") from error
        except InputError as error:
            raise InputError(f"{self.path}: {error}") from error
        self._saved = contents

    def _take_in(self, text: str) -> None:
        if not text.strip(BYTE_ORDER_MARK + " \r\n"):
            text = _record(_escaped(list(self._items.line(0))), "\t" if self.path.suffix.lower() == ".tsv" else ",")
        mark, text = BYTE_ORDER_MARK * text.startswith(BYTE_ORDER_MARK), text.removeprefix(BYTE_ORDER_MARK)
        first = io.StringIO(text, newline="").readline()
        ending = first[len(first.rstrip("\r\n")) :] or "\n"
        delimiter = max(",;\t", key=lambda sign: "label" in _folded(next(csv.reader([first], delimiter=sign))))
        header, *lines = _lines(text + ending * (not text.endswith(("\r", "\n"))), delimiter)
        folded = _folded(header.cells)
        if not {"node", "label"} <= set(folded):
            raise InputError(f"It has no columns node and label, so answers cannot be added to it. {REMEDY}")
        if {"given", "confidence"} <= set(folded):
            raise InputError(f"It holds predictions, so answers cannot be added to it. {REMEDY}")
        names, node, label = _unescaped(header.cells), folded.index("node"), folded.index("label")
        names[node], names[label] = "node", "label"

        stated, rows = self._rows(lines, names)
        for place, (text, cells, _) in enumerate(lines):
            if rows[place] != stated[place]:
                cells[node] = str(rows[place])
                text = _record(cells, delimiter, ending)
            lines[place] = Line(text, cells, int(rows[place]))
        self.answers = self._answers(lines, label)
        self._header, self._names, self._label, self._lines = mark + header.text, names, label, lines
        self._delimiter, self._ending = delimiter, ending

    def _rows(self, lines: list[Line], names: list[str]) -> tuple[np.ndarray, np.ndarray]:
        """The row that each line states, or -1, and where that row is now if a table with no ids has changed."""
        columns = {
            name: pa.chunked_array([[line.cells[place].strip() or None for line in lines]], pa.large_string())
            for place, name in enumerate(names)
        }
        ids, stated = columns["node"].combine_chunks(), np.full(len(lines), -1)
        if (named := np.array(ids.is_valid())).any():
            stated[named] = self._items.directory.rows(ids.filter(named), "labelled ids")
        rows, table = stated.copy(), self._items.copied
        copies: Columns = {name: cells for name, cells in columns.items() if name in table}
        # A line that was added by hand has no copy of its row to check.
        if (checked := named & np.any([np.array(cells.is_valid()) for cells in copies.values()], axis=0)).any():
            copies = {name: cells.filter(checked) for name, cells in copies.items()}
            rows[checked] = follow_rows(stated[checked], copies, table)
        if moved := np.count_nonzero(rows != stated):
            advise(f"{moved:,} rows have moved since {self.path.name} was made. They were found again by its columns.")
        return stated, rows

    def _answers(self, lines: list[Line], column: int) -> dict[int, str]:
        answers: dict[int, str] = {}
        lines = [line for line in lines if line.row >= 0]
        for line, label in zip(lines, _unescaped([line.cells[column].strip() for line in lines]), strict=True):
            first = answers[line.row] = answers.get(line.row) or label
            if label and label.lower() != first.lower():
                raise InputError(f"{self._items.name(line.row)} has two labels, {first!r} and {label!r}. Keep one.")
            if label and self._verdicts and label.lower() not in self._verdicts:
                raise InputError(f"It holds {label!r}, where a lead is {' or '.join(self._verdicts)}. {REMEDY}")
        return answers


def _lines(text: str, delimiter: str) -> Iterator[Line]:
    """The records, each with at least as many cells as the first."""
    physical = io.StringIO(text, newline="").readlines()
    reader, start, width = csv.reader(physical, delimiter=delimiter, strict=True), 0, 0
    for cells in reader:
        yield Line("".join(physical[start : reader.line_num]), cells + [""] * (width - len(cells)))
        start, width = reader.line_num, width or len(cells)


def _record(cells: list[str], delimiter: str, ending: str = "\n") -> str:
    """One line of the file. Cells are quoted wherever a reader could take a sign in them for more than text."""
    plain = not any(sign in cell for cell in cells for sign in '",;|#%\t\r\n')
    text = io.StringIO()
    quoting = csv.QUOTE_MINIMAL if plain else csv.QUOTE_ALL
    csv.writer(text, delimiter=delimiter, lineterminator=ending, quoting=quoting).writerow(cells)  # type: ignore[arg-type]
    return text.getvalue()


def _escaped(cells: list[str]) -> list[str]:
    return escape(pa.array(cells, pa.large_string())).to_pylist()


def _unescaped(cells: list[str]) -> list[str]:
    return unescape(pa.array(cells, pa.large_string())).to_pylist()


def _folded(names: list[str]) -> list[str]:
    return [name.strip().lower() for name in names]
