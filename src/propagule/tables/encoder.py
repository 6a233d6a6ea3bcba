"""Turn a user's table into points between which plain Euclidean distance is the right one, and into links."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from scipy import sparse

from propagule.engine.threads import parallel_map
from propagule.errors import InputError
from propagule.ids import few
from propagule.tables.counts import Counts, are_amounts, fit_counts
from propagule.tables.inference import conform, typed_table
from propagule.tables.parts import Category, Identifiers, Numbers, Part, Text, naming_columns
from propagule.tables.scaling import LEVEL_STEP, WIDE, Scaling, fit_scaling, normalise_rows, sample_of
from propagule.tables.schema import LEFT_OUT_ROLES, Schema
from propagule.tables.sentences import SentenceModel
from propagule.tables.sparse import Bag, canonical, fit_bag, is_bag, measured_columns, unit_rows
from propagule.tables.table import Table, as_table

METRICS = ("auto", "euclidean", "cosine")

Points: TypeAlias = np.ndarray | sparse.csr_array


class Encoded(NamedTuple):
    """Rows as float32 `points`, C-contiguous or CSR, with their codes in each link column.

    `gaps` marks the missing cells, and has a column for each of the table's.
    """

    points: Points
    gaps: sparse.csr_array
    links: list[np.ndarray]


@dataclass(frozen=True, eq=False)
class Encoder:
    """What was learnt from a table of `rows` rows, to encode it and later rows alike."""

    schema: Schema
    parts: list[Part]
    links: list[Identifiers]
    metric: str
    rows: int
    embedding: str | None = None  # Which matrix of an AnnData is read.

    def encode(self, table: Any) -> Encoded:
        """Encode new rows. Columns are matched by name if both tables have names, and otherwise by position."""
        table = conform(table, self.schema, self.embedding)
        return Encoded(*self.place(table), [link.encode(table) for link in self.links])

    def place(self, table: Table) -> tuple[Points, sparse.csr_array]:
        """The points and the gaps of a table that has this schema."""
        if not self.parts:
            return np.zeros((len(table), 0), np.float32), sparse.csr_array(table.shape, dtype=bool)
        blocks, gaps = zip(*(part.encode(table) for part in self.parts), strict=True)
        cells = tuple(np.concatenate(side) for side in zip(*gaps, strict=True))
        if any(map(sparse.issparse, blocks)):
            points = sparse.hstack([sparse.csr_array(block) for block in blocks], format="csr")
        else:
            points = np.hstack(blocks) if len(blocks) > 1 else blocks[0]
        return self.finish(points), sparse.csr_array((np.ones(len(cells[0]), bool), cells), table.shape)

    def finish(self, points: Points) -> Points:
        """Bring the rows to length 1, in place, if the metric is the cosine."""
        if self.metric == "cosine":
            if sparse.issparse(points):
                return unit_rows(points)
            normalise_rows(points)
        return points

    @property
    def axes(self) -> list[slice]:
        """The columns of the points that each part fills."""
        ends = np.cumsum([part.width for part in self.parts], dtype=int).tolist()
        return [slice(end - part.width, end) for part, end in zip(self.parts, ends, strict=True)]

    @property
    def summary(self) -> str:
        """One line on how the columns were used."""
        schema, counts = self.schema, Counter[str]()
        for part in self.parts:
            word = _described(part)
            counts.update("date" if schema.columns[place].role == "date" else word for place in part.columns.tolist())
        used = [f"{count:,} {word}" for word, count in counts.items()] + [f"{self.metric} distance"] * bool(counts)
        if self.links:
            used.append(f"linked by {few(schema.named('link'), 10)}")
        codes = [
            part.scaling.codes for part in self.parts if isinstance(part, Numbers) and isinstance(part.scaling, Scaling)
        ]
        if found := sorted({f"{code:g}" for each in codes if each is not None for code in each[~np.isnan(each)]}):
            used.append(f"read as missing: {', '.join(found)}")
        left: dict[str, list[Hashable]] = {}
        for place in schema.positions(*LEFT_OUT_ROLES):
            column = schema.columns[place]
            why = f"({column.reason})" if column.role == "unused" else f"as {column.role}"
            left.setdefault(why, []).append(schema.names[place])
        used += [f"left out {why}: {few(names, 10)}" for why, names in left.items()]
        if any(isinstance(part, Text) and not isinstance(part.model, SentenceModel) for part in self.parts):
            used.append("text is compared by spelling, and --text-model (text_model=) compares it by meaning")
        return f"{self.rows:,} rows; columns: {'; '.join(used)}"


def _described(part: Part) -> str:
    if isinstance(part, Category):
        return "categorical"
    if isinstance(part, Text):
        return f"text, read by {part.model.name}" if isinstance(part.model, SentenceModel) else "text"
    if isinstance(part.scaling, Counts):
        return f"{'log ' * part.scaling.logged}counts, as {part.width} principal components"
    return "sparse" if not isinstance(part.scaling, Scaling) else "numeric" + ", rescaled" * part.scaling.damped


def fit_encoder(
    source: Any,
    metric: str = "auto",
    *,
    schema: Mapping[Hashable, str] | Schema | None = None,
    links: Iterable[Hashable] | None = None,
    text_model: str | None = None,
    embedding: str | None = None,
) -> tuple[Encoder, Encoded]:
    """Learn how to encode a table, and encode it.

    With the metric "euclidean" or "cosine", an array of numbers keeps its geometry up to one common factor.
    """
    if metric not in METRICS:
        raise InputError(f"Unknown metric {metric!r}. Choose one of {', '.join(METRICS)}.")
    table = as_table(source, embedding)
    if sparse.issparse(table.cells) and not is_bag(table.cells):
        table = replace(table, cells=table.cells.toarray())
    table = typed_table(table, schema, links=links, guess=metric == "auto")
    parts: list[Part] = [Category.fit(table, place) for place in table.schema.positions("category")]
    if text_model is not None and not table.schema.positions("text"):
        raise InputError(
            "No column was taken for text, so the text model has nothing to read. "
            "Name one with schema={'COLUMN': 'text'} (--column COLUMN=text)."
        )
    pretrained = None if text_model is None else SentenceModel.fetch(text_model)
    for place in table.schema.positions("text"):
        if text := Text.fit(table, place, pretrained):
            parts.append(text)
        else:
            table = table.without({table.schema.names[place]: "it has no words"})
    places = table.schema.positions("number", "date")
    groups = [[place for place in places if not table.schema.columns[place].length]]
    groups = [group for group in groups + [[at] for at in places if table.schema.columns[at].length] if group]
    chosen = "cosine" if len(parts) == 1 and isinstance(parts[0], Text) else "euclidean"
    alone = len(parts) + len(groups) == 1
    for group in groups:
        with naming_columns(table, np.array(group)):
            found, chosen = _fit_numbers(table, np.array(group), metric, alone)
        parts += found
    linked = parallel_map(lambda place: Identifiers.fit(table, place), table.schema.positions("link"))
    if not parts and not linked:
        raise InputError(
            f"No column can serve as a feature: there are only ids, labels or constants in {few(table.schema.names)}. "
            "Add columns that describe the rows."
        )
    metric = chosen if metric == "auto" else metric
    encoder = Encoder(table.schema, parts, [link for link, _ in linked], metric, len(table), embedding)
    encoded = Encoded(*encoder.place(table), [codes for _, codes in linked])
    return replace(encoder, parts=[_unbounded(part) for part in parts]), encoded


def _unbounded(part: Part) -> Part:
    """A bound keeps wild values from spoiling the other rows. A later row spoils none, and should look far."""
    if isinstance(part, Numbers) and isinstance(part.scaling, Scaling):
        return replace(part, scaling=replace(part.scaling, bound=None))
    return part


def _fit_numbers(table: Table, columns: np.ndarray, metric: str, alone: bool) -> tuple[list[Numbers], str]:
    """The parts for columns of numbers, and the metric that suits them. `alone` says that they are the whole table."""
    values, first = table.numbers(columns), table.schema.columns[columns[0]]
    alone = alone and not table.schema.positions("date")
    if alone and metric == "auto" and are_amounts(values, table.from_anndata):
        return [Numbers(columns, "embedding", fit_counts(canonical(values)))], "euclidean"
    if sparse.issparse(values) or (alone and metric == "auto" and is_bag(values)):
        values = canonical(values)
        measured = measured_columns(values) if metric == "auto" and not first.length else []
        if not measured:
            return [Numbers(columns, "sparse", fit_bag(values, metric))], "cosine" if alone else "euclidean"
        scaling = fit_scaling(sample_of(values[:, measured].toarray()), metric, alone=False)[0]
        flags = np.delete(columns, measured)  # They weigh as the categories that they came from.
        levels = Numbers(flags, "sparse", Bag(np.full(len(flags), LEVEL_STEP)))
        return [levels, Numbers(columns[measured], "number", scaling)], "euclidean"
    scaling, chosen = fit_scaling(sample_of(values), metric, alone or bool(first.length))
    parts = [Numbers(columns, "embedding", scaling)] if first.length else _by_unit(columns, scaling)
    return parts, chosen if alone else "euclidean"


def _by_unit(columns: np.ndarray, scaling: Scaling) -> list[Numbers]:
    """Many columns that nearly all share a unit are an embedding, and a price or a year beside them is not of it."""
    usual = np.median(scaling.factor)
    if len(columns) < WIDE or scaling.damped or np.mean(scaling.factor != usual) > 0.01:
        return [Numbers(columns, "number", scaling)]
    groups = {"embedding": scaling.factor >= usual, "number": scaling.factor < usual}
    return [Numbers(columns[kept], kind, scaling.select(kept)) for kind, kept in groups.items() if kept.any()]
