"""Every option of every command reaches the method of the same name."""

import inspect
from types import SimpleNamespace

import pytest

import armwise
from armwise.cli import main
from armwise.cli.app import app

JOBS = {"study": armwise.Study, "search": armwise.Search}
COMMANDS = [
    *((job, name) for job in JOBS for name in app[job] if not name.startswith("-")),
    *((name,) for name in app if name not in (*JOBS, "demo") and not name.startswith("-")),
]


class Reached(Exception):
    pass


def spelling(argument):
    """Words that give this argument some value other than its default."""
    default = argument.field_info.default
    if "bool" in repr(argument.hint):
        return [argument.negatives[0] if default is True else argument.name]
    hint = repr(argument.hint)
    choices = [choice for choice in argument.get_choices() or () if choice != default]
    value = choices[0] if choices else "7" if "int" in hint or "float" in hint else "a=7"
    return [argument.name, value] if argument.name.startswith("-") else [value]


@pytest.mark.parametrize("words", COMMANDS, ids=" ".join)
def test_every_option_reaches_its_method(words, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    owner, command = JOBS.get(words[0], armwise), app[words[0]]
    command = command[words[1]] if words[1:] else command
    signature = inspect.signature(getattr(owner, words[-1]))
    parameters = {
        name: part for name, part in signature.parameters.items() if name not in ("self", "measure")
    }

    def spy(*arguments, **keywords):
        raise Reached(dict(zip(parameters, arguments, strict=False)) | keywords)

    monkeypatch.setattr(owner, words[-1], spy)
    if owner is not armwise:
        monkeypatch.setattr(owner, "open", lambda _: SimpleNamespace(journal=None, **{words[-1]: spy}))
    arguments = [
        argument
        for argument in command.assemble_argument_collection()
        if argument.field_info.name in ("file", *parameters) and not argument.keys
    ]
    with pytest.raises(Reached) as reached:
        main([*words, *(word for argument in arguments for word in spelling(argument))])
    given = reached.value.args[0]
    assert given.keys() == parameters.keys()
    assert [name for name, value in given.items() if value == parameters[name].default] == []
