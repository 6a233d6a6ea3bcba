"""Write results as CSV, TSV, Excel or Parquet, whole or not at all, with users' text kept as text."""

import csv
import io
import os
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from propagule.atomic import replacing
from propagule.dtypes import decoded, is_text
from propagule.errors import InputError
from propagule.io.opening import extension
from propagule.io.outputs.controls import CONTROLS, visible

DELIMITER_OF = {"": ",", ".csv": ",", ".tsv": "\t", ".tab": "\t", ".txt": "\t"}
COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}

# A spreadsheet takes a cell that starts with one of these signs for a formula. Numbers and handles do no harm.
_FORMULA = r"'*\s*[-+=@]"
_HARMLESS = r"^([-+]|[-+]([\d.,]+)([eE][-+]?\d+)?|@[\pL\pN_.@-]*)$"
_ROWS_AT_A_TIME = 1 << 16


def check_destination(path: Path, inputs: Iterable[Path]) -> None:
    """Fail now, before any long work, if `path` is one of the inputs or cannot be written."""
    for source in inputs:
        same = path.exists() and source.exists() and path.is_file() and path.samefile(source)
        if same or (source.is_dir() and source.resolve() in path.resolve().parents):
            raise InputError(f"Writing {path} would change the input {source}. Choose another name.")
    if path.is_dir():
        raise InputError(f"Cannot write {path}: it is a folder. Name a file.")
    if path.exists() and not os.access(path, os.W_OK):
        raise InputError(f"Cannot write {path}: it is read-only.")
    if path.is_file() or not path.exists():
        try:
            tempfile.TemporaryFile(dir=path.resolve().parent).close()
        except OSError as error:
            raise InputError(f"Cannot write {path}: {error.strerror} ({path.parent}).") from error


def check_table_format(path: Path) -> None:
    """Fail if the extension asks for a format that is not written."""
    is_text = extension(path) in DELIMITER_OF and path.suffix.lower() in {*DELIMITER_OF, *COMPRESSIONS}
    if not is_text and path.suffix.lower() not in {".parquet", ".xlsx"}:
        raise InputError(
            f"Cannot write {path}: results are written as .csv, .tsv, .xlsx or .parquet. "
            "rank also writes .graphml, and rank and classify .h5ad."
        )


def write_table(frame: pd.DataFrame, path: Path, choices: Mapping[str, Sequence[object]] | None = None) -> None:
    """Write `frame` in the format that the extension names. In Excel, the columns in `choices` get drop-downs."""
    with replacing(path) as draft, draft.open("wb") as file:
        if path.suffix.lower() == ".parquet":
            from pyarrow import parquet

            parquet.write_table(_to_arrow(frame), file)
        elif path.suffix.lower() == ".xlsx":
            from propagule.io.outputs.workbook import write_workbook

            write_workbook(_to_arrow(frame), file, choices or {})
        else:
            with pa.output_stream(file, compression=COMPRESSIONS.get(path.suffix.lower())) as stream:
                write_text(frame, stream, DELIMITER_OF[extension(path)])


def write_text(frame: pd.DataFrame, stream: Any, delimiter: str = ",", *, for_terminal: bool = False) -> None:
    """Write delimited UTF-8 to a binary stream. If it may end in a terminal, control characters are spelt out."""
    table = _to_arrow(frame)
    names = escape(pa.array(table.column_names), for_terminal).to_pylist()
    header = io.StringIO()
    csv.writer(header, delimiter=delimiter, lineterminator="\n").writerow(names)
    stream.write(header.getvalue().encode())
    needs_quotes = False
    for place, column in enumerate(table.columns):
        if is_text(column):
            table = table.set_column(place, names[place], escape(column, for_terminal))
            needs_quotes |= bool(pc.any(pc.match_substring_regex(column, f'["\r\n;,{delimiter}]')).as_py())
    options = pyarrow.csv.WriteOptions(
        include_header=False, delimiter=delimiter, quoting_style="needed" if needs_quotes else "none"
    )
    for batch in table.to_batches(_ROWS_AT_A_TIME):  # Ctrl-C is heard between batches.
        text = pa.BufferOutputStream()
        pyarrow.csv.write_csv(batch, text, options)
        stream.write(text.getvalue())


def unescape(cells: pa.Array) -> pa.Array:
    """Undo the guard against formulas, so that a result can be read back."""
    return pc.replace_substring_regex(cells, f"^'({_FORMULA})", r"\1")


def escape(text: Any, for_terminal: bool = False) -> Any:
    """Text with an apostrophe before whatever a spreadsheet would run."""
    risky = pc.match_substring_regex(text, f"^{_FORMULA}")
    if pc.any(risky).as_py():
        risky = pc.and_not(risky, pc.match_substring_regex(text, _HARMLESS))
        text = pc.if_else(risky, pc.utf8_replace_slice(text, 0, 0, "'"), text)
    if for_terminal and pc.any(pc.match_substring_regex(text, CONTROLS)).as_py():
        text = pa.array([cell and visible(cell) for cell in text.to_pylist()], text.type)
    return text


def _to_arrow(frame: pd.DataFrame) -> pa.Table:
    columns = []
    for _, values in frame.items():
        try:
            column = pa.array(values, from_pandas=True)
        except (pa.ArrowInvalid, pa.ArrowTypeError):  # Ids of several types.
            column = None
        if column is None or pa.types.is_nested(column.type) or pa.types.is_null(column.type):
            column = pa.array(values.astype(object).map(str, na_action="ignore"), pa.string(), from_pandas=True)
        columns.append(decoded(column))
    return pa.table(columns, names=[str(name) for name in frame.columns])
