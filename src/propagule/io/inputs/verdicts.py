"""Tell the confirmed rows of a file of seeds from the cleared ones."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from propagule.api.known.labels import WORDS_FOR_UNKNOWN
from propagule.errors import InputError
from propagule.ids import few, fold, texts
from propagule.io.formats.table import Columns
from propagule.progress import advise, logger
from propagule.tables.naming import find_column, first_named, is_row_number, name_words

# These words say which is which under any header.
CONFIRMED = {"confirmed", "confirmed fraud", "fraud", "fraudulent", "illicit", "spam", "seed"}
CLEARED = {"cleared", "clear", "ok", "legit", "legitimate", "genuine", "licit", "ham", "good", "benign", "clean"}
CLEARED |= {"not fraud", "no fraud", "non fraud", "false positive", "not spam"}
UNDECIDED = WORDS_FOR_UNKNOWN | {"pending", "open", "unsure", "unclear", "skip", "skipped", "in review"}
# These depend on the question: "yes" under `cleared` is no seed.
YES = {"1", "1.0", "true", "yes", "y", "positive"}
NO = {"0", "0.0", "false", "no", "n", "negative"}
VERDICT_COLUMNS = ["verdict", "label", "class", "decision", "outcome"]
YES_IS_SEED = [*VERDICT_COLUMNS, "fraud", "is fraud", "seed", "is seed", "confirmed"]
# Under these words a yes or no surely marks the rows that are meant, though "no" need not be a negative.
MARK_WORDS = {"significant", "sig", "flag", "flagged", "hit", "selected", "keep", "include", "member", "suspicious"}
MARK_WORDS |= {"fraud", "seed", "confirmed", "cleared", "legit", "positive"}
REMEDY = (
    "Name the words with --confirmed and --cleared, or move the rows that do not belong to a file for --negatives. "
    "If every row is a seed, pass --verdict-column none."
)


@dataclass(frozen=True)
class Verdicts:
    """The column of verdicts (None to look for one, False for none), and the user's words for the two kinds."""

    column: Hashable = None
    confirmed: Sequence[str] = ()
    cleared: Sequence[str] = ()

    def read(self, columns: Columns) -> tuple[Hashable, np.ndarray] | None:
        """The column of verdicts, if any, and for each row 1 if it is confirmed, −1 if cleared and 0 if neither."""
        name = None if self.column is False else self._choose(columns)
        if name is None:
            return None
        cells = _words(columns[name])
        present = set(cells.drop_null().unique().to_pylist())
        confirmed, cleared = self._meanings(name)
        if unclear := sorted(present - confirmed - cleared - UNDECIDED):
            if not self.confirmed:
                raise InputError(
                    f"It is not clear which of {few(sorted(present))} in column {name!r} marks a seed. {REMEDY}"
                )
            advise(f"Left out the rows marked {few(unclear)}. If they are known not to belong, name them in --cleared.")
        yes, no = (np.asarray(pc.is_in(cells, pa.array(list(words), cells.type))) for words in (confirmed, cleared))
        if undecided := np.count_nonzero(~yes & ~no):
            logger.info(f"Rows with no verdict, left out: {undecided:,}.")
        return name, yes.astype(np.int8) - no

    def _meanings(self, name: Hashable) -> tuple[set[str], set[str]]:
        """The words for a seed and for a negative in this column. The user's own win."""
        yes, no = self._own(self.confirmed), self._own(self.cleared)
        if yes & no:
            raise InputError(f"{few(sorted(yes & no))} cannot be both --confirmed and --cleared.")
        confirmed, cleared = set(CONFIRMED), set(CLEARED)
        for seeds, negatives in (CONFIRMED, CLEARED), (YES, NO), (CLEARED, CONFIRMED), (NO, YES):
            if yes & seeds or no & negatives:  # Naming one of a pair settles the other.
                return yes or seeds - no, no or negatives - yes
        if first_named([name], YES_IS_SEED) is not None:
            confirmed, cleared = confirmed | YES, cleared | NO
        return yes or confirmed - no, no or cleared - yes

    def _own(self, words: Sequence[str]) -> set[str]:
        return set(_words(pa.chunked_array([words], pa.string())).to_pylist())

    def _choose(self, columns: Columns) -> Hashable | None:
        if self.column is not None:
            return find_column(list(columns), self.column)
        cells = {name: _words(column).drop_null() for name, column in columns.items() if not is_row_number(name)}
        held = {name: set(words.unique().to_pylist()) for name, words in cells.items()}
        own = self._own([*self.confirmed, *self.cleared])
        names = [name for name, words in held.items() if words & own]
        named = first_named(list(held), YES_IS_SEED)
        if named is not None and (named in names or not names):
            words = held[named]
            # A `label` that differs on every row is a name for display, and one that never differs says nothing.
            if (
                not words
                or words & (own | CONFIRMED | CLEARED | YES | NO)
                or 1 < len(words) < max(3, len(cells[named]))
            ):
                return named
        names = names or [
            name for name, words in held.items() if words & (CONFIRMED | CLEARED) and 1 < len(words) <= 10
        ]
        if len(names) > 1:
            raise InputError(
                f"The verdicts could be in any of the columns {few(names)}. Name one with --verdict-column."
            )
        flags = [name for name, words in held.items() if words & YES and words & NO and words <= YES | NO | UNDECIDED]
        names = names or [name for name in flags if MARK_WORDS.intersection(name_words(name))]
        if not names and len(held) > 1:
            for name in flags:
                advise(f"Every row is a seed, whatever column {name!r} says. To use it, pass --verdict-column.")
            return None
        return next(iter(names or flags), None)


def _words(column: pa.ChunkedArray) -> pa.Array:
    return pc.replace_substring_regex(fold(texts(column)), r"\b[_-]\b|_", " ")
