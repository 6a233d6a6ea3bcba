"""`propagule rank`."""

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING, Any

import propagule
from propagule.cli.exports import export_of, module_file, obs_file
from propagule.cli.options import COLUMN, INPUT, add_known, add_output, given, positive
from propagule.cli.outcome import GLIMPSE, Outcome
from propagule.cli.saving import add_saving, check_saving, model_file
from propagule.cli.scores import add_scores, read_given_scores, with_significance
from propagule.errors import InputError
from propagule.options import chosen_options
from propagule.progress import advise, logger, stage

if TYPE_CHECKING:
    import pandas as pd

    from propagule import Graph, Ranking
    from propagule.io.inputs.names import Directory

PURPOSE = "find more nodes like a few seeds"
# How deep a review the summary speaks of, without --top.
DEPTHS = (100, 1000)
USAGE = "(--graph FILE | --features FILE) (--seeds FILE | --scores FILE)"


def add_options(command: ArgumentParser) -> None:
    """The options of this command alone."""
    add = add_known(command, seeds=True, labels=False)
    add("--set-column", **COLUMN, help="rank once for each set named in this column of the seeds")
    add("--negatives", **INPUT, help="ids known not to belong")
    add_scores(add)
    add = command.add_argument_group("method").add_argument
    add("--method", default="auto", metavar="NAME", help="auto (default), diffusion, epidemic or pagerank")
    add("--trust-all", action="store_true", default=None, help="auto: doubt no seed")
    add("--damping", type=float, metavar="X", help="pagerank: the chance that a walk goes on")
    add("--threshold", type=float, metavar="X", help="diffusion: the mean score at which to stop")
    add = add_output(command, cluster=True)
    add_saving(add)
    add(
        "--top",
        type=positive,
        metavar="N",
        help="write only the N best candidates of each set, and the seeds with their trust",
    )
    add(
        "--why",
        nargs="*",
        action="extend",
        metavar="ID",
        help="add the seeds and the path behind the best nodes, or these",
    )
    add("--significance", action="store_true", help="add z, p and q against random seeds of like degree")


def run(options: Namespace) -> Outcome:
    """Rank from one set of seeds, or from each of many."""
    import numpy as np
    import pandas as pd
    import pyarrow as pa

    from propagule.api.rank import METHODS
    from propagule.api.ranking import EXPLAINED
    from propagule.cli.findings import describe_evidence, report_file, with_names
    from propagule.cli.inputs import load, load_seeds

    settings = given(options, "trust_all", "damping", "threshold", "negatives")
    chosen_options(options.method, METHODS, **settings)
    data = load(options)
    if (scores := read_given_scores(options, data)) is not None:
        settings["scores"] = scores
    sets, negatives = load_seeds(options, data) if scores is None else ({None: {}}, [])
    if negatives and "negatives" in METHODS[options.method]:
        settings["negatives"] = negatives
    elif negatives:
        advise(f"The method {options.method} does not use the {len(negatives):,} negatives in the file of seeds.")
    if options.report and None not in sets:
        raise InputError("A report shows one ranking, and these seeds form many sets. Leave out --report.")
    if options.save_model and None not in sets:
        raise InputError("A model holds one ranking, and these seeds form many sets. Leave out --save-model.")
    if export_of(options) and None not in sets:
        raise InputError(f"{options.output} can hold one ranking, and these seeds form many sets. Write a table.")
    asked = data.directory.rows(pa.array(options.why), "nodes to explain") if options.why else None
    graph = data.graph()
    check_saving(options, graph)

    def tabulate(ranking: "Ranking") -> pd.DataFrame:
        table = with_significance(ranking, None in sets) if options.significance else ranking.to_frame()
        if options.top and not export_of(options):
            judged = table["trust"].notna() if "trust" in table else False
            table = table[(table["rank"].notna() & (np.arange(len(table)) < options.top)) | judged]
        if options.why is not None:
            best = table["node"][table["rank"].notna()].head(options.top or EXPLAINED)
            reasons = ranking.explain(best if asked is None else graph.nodes[asked[asked >= 0]], data.directory.names)
            table = table.assign(**reasons_in_words(reasons, table["node"], data.directory))
        return with_names(table, data.directory)

    with stage("Ranking"):
        if None not in sets:
            rankings = propagule.rank_many(graph, sets, options.method, **settings)
            tables = {name: tabulate(ranking) for name, ranking in rankings.items()}
            table = pd.concat(tables, names=["set", None]).reset_index("set").reset_index(drop=True)
            logger.info(f"Sets ranked: {len(rankings):,}.")
            return Outcome(table, table[table["rank"].le(3).fillna(False)].drop(columns="trust").head(2 * GLIMPSE))
        ranking = propagule.rank(graph, sets[None] or None, options.method, **settings)
        table = tabulate(ranking)
    describe_ranking(ranking, graph, data.directory, "negatives" in settings)
    describe_evidence(ranking)
    describe_recall(ranking, options.top)
    shown = table["why"].notna() if options.why else table["rank"].notna()
    glimpse = table.iloc[np.flatnonzero(shown)[: options.top or GLIMPSE]].drop(columns="trust", errors="ignore")
    files = module_file(options, graph, ranking, table) | obs_file(options, data, table)
    files |= model_file(options, ranking)
    return Outcome(table, glimpse, files | report_file(options, graph, ranking, data))


def reasons_in_words(reasons: "pd.DataFrame", nodes: "pd.Series", directory: "Directory") -> dict[str, Any]:
    """For each of `nodes` a text `why`, such as "dnaK 61%, grpE 22%", and the `path` to the first seed. Or two gaps."""
    import pandas as pd

    from propagule.api.ranking import LEAST_SHARE
    from propagule.cli.findings import titles
    from propagule.ids import TEXT

    parts: dict[Any, list[str]] = {}
    firsts = reasons.drop_duplicates("node")
    seeded = reasons[reasons["share"].notna() & (~reasons.duplicated("node") | (reasons["share"] >= LEAST_SHARE))]
    for node, seed, share in zip(seeded["node"], titles(seeded["seed"], directory), seeded["share"], strict=True):
        parts.setdefault(node, []).append(f"{seed} {share:.0%}")
    why = [", ".join(parts.get(node, [path])[:3]) for node, path in zip(firsts["node"], firsts["path"], strict=True)]
    rows = pd.Index(firsts["node"], dtype=nodes.dtype, tupleize_cols=False).get_indexer(nodes)
    columns = {"why": why, "path": firsts["path"].tolist()}
    return {name: pd.array(texts, dtype=TEXT).take(rows, allow_fill=True) for name, texts in columns.items()}


def describe_recall(ranking: "Ranking", top: int | None) -> None:
    """Say how much of the group a review of the best candidates would find."""
    depths = [depth for depth in ([top] if top else DEPTHS) if ranking.trust and depth < ranking.candidates.sum()]
    if parts := [f"top {depth:,}: {estimate}" for depth in depths if (estimate := ranking.recall(depth))]:
        logger.info(f"Share of the rest of the group, judged by hidden seeds, in the {'; '.join(parts)}.")


def describe_ranking(ranking: "Ranking", graph: "Graph", directory: "Directory", negatives: bool) -> None:
    """Say how many nodes were ranked, and which seeds are doubted."""
    from propagule.cli.findings import NAMED, titles

    others = ~ranking.candidates
    others[ranking.seeds] = False
    reason = "no path to a seed" + " or on the other side" * (graph.sides is not None) + ", or negatives" * negatives
    left = f" Without a rank, having {reason}: {others.sum():,}." * bool(others.any())
    logger.info(f"Nodes ranked: {ranking.candidates.sum():,}.{left}")
    if doubted := ranking.doubted:
        names = titles(doubted[:NAMED], directory)
        worst = ", ".join(f"{title} ({ranking.trust[seed]:.2f})" for title, seed in zip(names, doubted, strict=False))
        logger.info(f"Doubtful seeds: {len(doubted):,} of {len(ranking.seeds):,}. Least trusted: {worst}.")
