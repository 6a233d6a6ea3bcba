"""Labelling and regression on the field sets, from the arrays, beside a random forest with its columns."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.metrics import r2_score

import propagule as pg
from benchmarks import field_sets, regression
from benchmarks.labelling_tasks import Task, field_score, field_tasks
from benchmarks.speed.forest_columns import forest_columns
from benchmarks.speed.harness import Entry, Trial


def label(contender: str, arrays: field_sets.Arrays, task: Task) -> np.ndarray:
    if contender == "propagule":
        return task.classify(arrays.graph()).probabilities
    points = forest_columns(arrays)
    return RandomForestClassifier(200, random_state=0).fit(points[task.rows], task.labels).predict_proba(points)


def regress(contender: str, arrays: field_sets.Arrays, given: pd.Series) -> np.ndarray:
    if contender == "propagule":
        return np.nan_to_num(pg.regress(arrays.graph(), given).values, nan=given.mean())
    points = forest_columns(arrays)
    forest = RandomForestRegressor(200, min_samples_leaf=2, max_features=0.3, random_state=0)
    return forest.fit(points[given.index], given).predict(points)


def labelling_jobs(root: Path) -> list[tuple]:
    """The arrays of each set, 50 labels a class, and a function that scores an answer."""
    jobs = []
    for name in field_sets.names(root, "classify"):
        arrays, labels = field_sets.read(root, name)
        truth = np.full((next(iter(arrays.layers.values()), arrays.features)).shape[0], -1)
        truth[labels.index] = pd.factorize(labels, sort=True)[0]
        task = next(field_tasks(truth, "50"))
        jobs.append((arrays, task, partial(field_score, task)))
    return jobs


def regression_jobs(root: Path) -> list[tuple]:
    """The same with 200 values."""
    jobs = []
    for name in field_sets.names(root, "regress"):
        arrays, truth = field_sets.read(root, name)
        rest = truth.drop((given := next(regression.draws(truth, 200, 0))).index)
        jobs.append((arrays, given, lambda values, rest=rest: r2_score(rest, values[rest.index])))
    return jobs


def trial(root: Path, job: str, contender: str) -> Trial:
    run, jobs = (label, labelling_jobs(root)) if job == "classify" else (regress, regression_jobs(root))

    def check(answers: list[np.ndarray]) -> str:
        return f"mean score {100 * np.mean([own[2](found) for own, found in zip(jobs, answers, strict=True)]):.1f}"

    return Trial(lambda: [run(contender, *own[:2]) for own in jobs], check)


def entries(data: Path) -> list[Entry]:
    return [
        Entry(f"{job} on {len(field_sets.names(data, job))} field sets", contender, trial, (data, job, contender))
        for job in ("classify", "regress")
        for contender in ("propagule", "random forest")
    ]
