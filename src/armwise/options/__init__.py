"""Each command's options, as one dataclass: its fields are the method's keywords and the command's flags.

A field's docstring is its help. A base class is a group in `--help`, titled by its own docstring. Annotations
are written for Python callers and never evaluated here, so these modules import nothing heavy; `cli.commands`
says what the same names mean on a command line.
"""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

Keywords = ParamSpec("Keywords")
Options = TypeVar("Options")
Owner = TypeVar("Owner")
Answer = TypeVar("Answer")


def function_of(
    options: Callable[Keywords, Options],
) -> Callable[[Callable[[Options], Answer]], Callable[Keywords, Answer]]:
    """Give a function of one options value the fields of that dataclass as its parameters."""
    return lambda function: _spread(function, options, owners=0)


def method_of(
    options: Callable[Keywords, Options],
) -> Callable[[Callable[[Owner, Options], Answer]], Callable[Concatenate[Owner, Keywords], Answer]]:
    """The same for a method."""
    return lambda method: _spread(method, options, owners=1)


def _spread(
    function: Callable[..., Answer], options: Callable[..., Any], owners: int
) -> Callable[..., Answer]:
    @wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Answer:
        return function(*arguments[:owners], options(*arguments[owners:], **keywords))

    own = inspect.signature(function)
    parameters = [*[*own.parameters.values()][:owners], *inspect.signature(options).parameters.values()]
    vars(call)["__signature__"] = own.replace(parameters=parameters)
    call.__doc__ = function.__doc__ or options.__doc__
    return call
