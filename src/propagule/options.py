"""Check a method's name and options, for ranking and labelling alike."""

from collections.abc import Collection, Mapping
from numbers import Real
from typing import Any

from propagule.errors import InputError


def chosen_options(method: str, methods: Mapping[str, Collection[str]], **options: Any) -> dict[str, Any]:
    """The options that are not None. `methods` lists those that each method takes, and any other is an error."""
    if method not in methods:
        raise InputError(f"There is no method {method!r}. Choose from {', '.join(methods)}.")
    given = {name: value for name, value in options.items() if value is not None}
    for name in given:
        if name not in methods[method]:
            takers = " or ".join(other for other, names in methods.items() if name in names)
            raise InputError(f"The method {method} would ignore {name}. Leave it out, or use the method {takers}.")
    return given


def check_fraction(name: str, value: Any) -> None:
    """Refuse anything but None or a number strictly between 0 and 1."""
    if value is not None and not (isinstance(value, Real) and 0 < float(value) < 1):
        raise InputError(f"{name} must be a number between 0 and 1, not {value!r}.")


def check_confidence(value: Any) -> None:
    """Refuse a `min_confidence` that is neither None nor a number from 0 to 1."""
    if value is not None and not (isinstance(value, Real) and 0 <= float(value) <= 1):
        raise InputError(f"min_confidence must be a number from 0 to 1, not {value!r}.")
