"""Leave out the notes under a table, such as `Source: ONS`, which a spreadsheet pads to look like its rows."""

import re
from collections.abc import Sequence

from propagule.graph.edges.columns import SAMPLE_ROWS
from propagule.ids import few
from propagule.io.delimited.header import SENTENCE_WORDS
from propagule.io.delimited.splitting import TITLE_ROWS
from propagule.io.formats.table import Columns
from propagule.progress import advise

CREDIT = re.compile(r"(data )?(sources?|notes?|quellen?|fuentes?|fonte|bron) ?:(\s|$)|©", re.I)
MARKED = re.compile(r"[^\W\d][\w ]*: |[*†]")


def without_footer(columns: Columns) -> Columns:
    """Without the last rows that are notes, and the empty rows before them. The columns are of text."""
    first, *others = columns.values()
    end = len(first)
    body = max(end - TITLE_ROWS, end // 3, 2)  # These rows are taken to be data.
    usual = [cell for cell in first[: min(SAMPLE_ROWS, body)].to_pylist() if cell]
    are_full = any(not cells[:body].null_count for cells in others)
    notes = []
    while end > body:
        cell, is_alone = first[end - 1].as_py(), not any(cells[end - 1].is_valid for cells in others)
        if cell and _is_note(cell.strip(), usual, is_alone, are_full):
            notes.append(cell)
        elif cell or not is_alone or not notes:
            break
        end -= 1
    if not notes:
        return columns
    advise(f"Left out the notes under the table: {few(notes[::-1], 3)}.")
    return {name: cells[:end] for name, cells in columns.items()}


def _is_note(cell: str, usual: Sequence[str], is_alone: bool, are_full: bool) -> bool:
    """Whether the first cell of a row is foreign to the `usual` ones, whose rows hold more if they `are_full`."""
    words = max((len(other.split()) for other in usual), default=1)
    if CREDIT.match(cell) and not any(map(CREDIT.match, usual)):
        return is_alone or words < SENTENCE_WORDS
    if not is_alone or any(map(MARKED.match, usual)):
        return False
    # Below words, it may be a title or a message that has no label yet.
    if words == 1 and all(re.search(r"\d", other) for other in usual):
        return len(cell.split()) > 2 or bool(MARKED.match(cell))
    return are_full and words < SENTENCE_WORDS and bool(MARKED.match(cell))
