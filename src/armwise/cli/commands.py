"""Make a command from a dataclass of options, and say how each kind of value is spelled on a command line."""

import ast
import csv
import inspect
import sys
from collections.abc import Callable, Collection, Sequence
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, get_type_hints

from cyclopts import App, Group, Parameter, Token

from armwise.cli.output import PlainOutput
from armwise.core.errors import ArmwiseError


def split_list(text: str) -> list[str]:
    """`a, b` is two names; a name that holds a comma goes in double quotes, as in CSV."""
    parts = next(csv.reader([" ".join(text.splitlines())], skipinitialspace=True), [])
    return [part.strip() for part in parts if part.strip()]


def _split_pair(text: str, form: str, last: bool = False) -> tuple[str, str]:
    name, equals, value = text.rpartition("=") if last else text.partition("=")
    if not equals or not name.strip():
        raise ArmwiseError(f'"{text}" should have the form {form}.')
    return name.strip(), value.strip()


def _names(_: Any, tokens: Sequence[Token]) -> list[str]:
    return [name for token in tokens for name in split_list(token.value)]


def _pairs(_: Any, tokens: Sequence[Token]) -> dict[str, str]:
    return dict(_split_pair(text, "NAME=VALUE", last=True) for text in _names(_, tokens))


def _pairs_or_word(_: Any, tokens: Sequence[Token]) -> dict[str, str] | str:
    return tokens[0].value if len(tokens) == 1 and "=" not in tokens[0].value else _pairs(_, tokens)


def _by_column(form: str, split: Callable[[str], list[str]]) -> Any:
    def convert(_: Any, tokens: Sequence[Token]) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for name, values in (_split_pair(token.value, form) for token in tokens):
            found.setdefault(name, []).extend(split(values))
        return found

    return Annotated[list[str], Parameter(converter=convert)]


_ARGUMENTS = "Arguments"
_File = Annotated[Path, Parameter(help="The experiment's file.")]
_SIGNED = Parameter(allow_leading_hyphen=True)
# What the names in `options.types` mean here.
_SPELLINGS = {
    "File": Path,
    "Source": Path,
    "Sources": list[Path],
    "Names": Annotated[list[str], _SIGNED, Parameter(converter=_names)],
    "NamesOrSource": Annotated[list[str], _SIGNED, Parameter(converter=_names)],
    "Texts": Annotated[list[str], _SIGNED],
    "Text": Annotated[str, _SIGNED],
    "Label": Annotated[str, _SIGNED],
    "Interval": Annotated[str, _SIGNED],
    "NumberOrWord": str,
    "Pairs": Annotated[list[str], Parameter(converter=_pairs)],
    "PairsOrWord": Annotated[list[str], Parameter(converter=_pairs_or_word)],
    "Sizes": int,
    "ValuesByColumn": _by_column("COLUMN=VALUE", lambda value: [value]),
    "CodesByColumn": _by_column("COLUMN=CODE,CODE", split_list),
    "Objectives": list[str],
}


def command(
    options: type,
    call: Callable[..., Any],
    output: type[PlainOutput] = PlainOutput,
    *,
    positional: Collection[str] = (),
    opens: Callable[[Path], Any] | None = None,
    writes: bool = False,
) -> Callable[..., None]:
    """A function for cyclopts that passes the fields of `options` to `call`, and delivers its result.

    With `opens`, the command's first argument is an experiment's file, and `call` first gets that experiment.
    If it `writes`, the experiment is changed only if the result can be delivered.
    """

    def run(*arguments: Any, **keywords: Any) -> None:
        given = signature.bind(*arguments, **keywords).arguments
        inputs = [path for value in given.values() for path in _paths(value)]
        destination = given.pop("output", output())
        owner = [opens(given.pop("file"))] if opens else []
        journal = owner[0].journal if writes and not given.get("preview") else None
        destination.deliver(lambda: call(*owner, **given), journal=journal, inputs=inputs)

    first, last = inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.KEYWORD_ONLY
    parameters = [inspect.Parameter("file", first, annotation=_File)] if opens else []
    hints, fields = get_type_hints(options, None, _SPELLINGS, True), inspect.signature(options).parameters
    for rank, owner in enumerate(options.__mro__[:-1]):
        group = Group(str(owner.__doc__) if rank else "Options", sort_key=rank)
        for name, text in _documented(owner.__module__)[owner.__name__].items():
            field, kind = fields[name], first if name in positional else last
            negative = (
                f"--no-{name}" if hints[name] in (bool, bool | None) and field.default is not False else ()
            )
            place, shown = _ARGUMENTS if kind is first else group, None if field.default else False
            details = Parameter(help=text, group=place, negative=negative, show_default=shown)
            parameters.append(field.replace(kind=kind, annotation=Annotated[hints[name], details]))
    parameters.append(inspect.Parameter("output", last, default=output(), annotation=output))
    signature = inspect.Signature(sorted(parameters, key=lambda parameter: parameter.kind))
    vars(run)["__signature__"] = signature
    run.__doc__, run.__annotations__ = options.__doc__, {part.name: part.annotation for part in parameters}
    return run


def method_adder(app: App, opens: Callable[[Path], Any]) -> Callable[..., None]:
    """A function that adds to `app` a command for the method of that name, of the experiment that `opens`."""

    def add(
        name: str, options: type, output: type[PlainOutput], *positional: str, writes: bool = False
    ) -> None:
        def call(experiment: Any, **given: Any) -> object:
            return getattr(experiment, name)(**given)

        app.command(
            command(options, call, output, positional=positional, opens=opens, writes=writes), name=name
        )

    return add


def _paths(value: Any) -> list[Path]:
    return [path for path in (value if isinstance(value, list) else [value]) if isinstance(path, Path)]


@cache
def _documented(module: str) -> dict[str, dict[str, str]]:
    """Each class's fields, with the docstrings that follow them. Python keeps these only in the source."""
    classes = ast.parse(inspect.getsource(sys.modules[module])).body
    return {
        node.name: {
            ast.unparse(field.target): " ".join(ast.literal_eval(text.value).split())
            for field, text in pairwise(node.body)
            if isinstance(field, ast.AnnAssign) and isinstance(text, ast.Expr)
        }
        for node in classes
        if isinstance(node, ast.ClassDef)
    }
