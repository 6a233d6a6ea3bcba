"""What `help` shows of the public names covers every parameter, attribute and result, and its examples run."""

import doctest
import inspect
import re
from importlib import import_module
from pathlib import Path

import pytest

import propagule as pg
from propagule import report

PUBLIC = [getattr(module, name) for module in (pg, report) for name in module.__all__]
FUNCTIONS = [value for value in PUBLIC if inspect.isfunction(value)]
CLASSES = [value for value in PUBLIC if inspect.isclass(value) and not issubclass(value, Exception)]
MEMBERS = {
    f"{kind.__name__}.{name}": getattr(kind, name)
    for kind in CLASSES
    for base in kind.__mro__
    if base.__module__.startswith("propagule")
    for name, value in vars(base).items()
    if not name.startswith("_") and not name.endswith("_request") and hasattr(value, "__get__")
}
SOURCE = Path(pg.__file__).parent
WITH_EXAMPLES = [
    ".".join(path.relative_to(SOURCE).with_suffix("").parts)
    for path in sorted(SOURCE.rglob("*.py"))
    if b">>>" in path.read_bytes()
]


def sections(value):
    """The text under each heading of a NumPy-style docstring."""
    _, *parts = re.split(r"^(\w+)\n-+\n", inspect.getdoc(value), flags=re.M)
    return dict(zip(parts[::2], parts[1::2], strict=True))


def entries(value, heading):
    """The names that a section describes."""
    heads = re.findall(r"^\**(\w[\w, ]*?)(?: :.*)?\n    \S", sections(value).get(heading, ""), re.M)
    return {name for head in heads for name in head.split(", ")}


def parameters(value):
    return set(inspect.signature(value).parameters) - {"self"}


@pytest.mark.parametrize("function", FUNCTIONS, ids=lambda value: value.__name__)
def test_a_function_describes_its_parameters_and_its_result(function):
    assert entries(function, "Parameters") == parameters(function)
    assert sections(function)["Returns"].strip()


@pytest.mark.parametrize("kind", CLASSES, ids=lambda value: value.__name__)
def test_a_class_describes_its_attributes_and_what_it_is_built_from(kind):
    assert {name for name in inspect.get_annotations(kind) if name[0] != "_"} <= entries(kind, "Attributes")
    if kind is not pg.Predictor:  # Only `load_model` builds one.
        assert parameters(kind) <= entries(kind, "Parameters") | entries(kind, "Attributes")


@pytest.mark.parametrize("name", MEMBERS)
def test_a_method_or_property_is_described_and_names_each_parameter(name):
    member = MEMBERS[name]
    assert member.__doc__
    if callable(member):
        assert parameters(member) <= entries(member, "Parameters") | set(re.findall(r"`(\w+)`", member.__doc__))


@pytest.mark.parametrize("module", WITH_EXAMPLES)
def test_the_examples_in_docstrings_run(module):
    failed, attempted = doctest.testmod(import_module(f"propagule.{module}"))
    assert attempted
    assert not failed
