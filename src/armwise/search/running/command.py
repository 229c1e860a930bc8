"""A program as a measure: its arguments are filled in from the run, and its last line is the result."""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, Self

from armwise.core.errors import ArmwiseError, listing
from armwise.tables import as_text

_FIELD = re.compile(r"\{(\{[^{}]*\})\}|\{([^{}]+)\}")
_SHELL_WORDS = ("|", "||", "&&", ">", ">>", "<", "2>&1")


class ProgramFailed(Exception):
    pass


@dataclass(frozen=True)
class Command:
    words: tuple[str, ...]
    timeout: float | None

    @classmethod
    def parse(cls, text: str, columns: Collection[str], timeout: float | None, local: bool) -> Self:
        """It is split into arguments before any value goes in, so that a label cannot become two."""
        lexer = shlex.shlex(text, posix=True)
        lexer.whitespace_split, lexer.commenters = True, ""
        lexer.escape = "" if os.name == "nt" else lexer.escape  # Windows has backslashes in its paths.
        try:
            words = _whole_fields(list(lexer), columns)
        except ValueError as error:
            raise ArmwiseError(f"--command cannot be read: {str(error).lower()}. Check its quotes.") from None
        fields = [match[2] for word in words for match in _FIELD.finditer(word) if match[2]]
        if unknown := [name for name in fields if name not in columns and name.isidentifier()]:
            raise ArmwiseError(
                f"--command has {{{unknown[0]}}}, but a run's columns are {listing(columns)}. Use one of "
                f"those, or write {{{{{unknown[0]}}}}} to pass it on as it is."
            )
        if not set(fields) & set(columns):
            raise ArmwiseError(
                f"--command does not tell the program what to run. Add any of {listing(columns)} in braces, "
                f"such as {{{[*columns][-1]}}}."
            )
        if operator := next(
            (word for word in _SHELL_WORDS if f" {word} " in f"{text} " and word in words), None
        ):
            raise ArmwiseError(f'--command has "{operator}", but no shell reads it. Put that in a script.')
        if local and not _FIELD.search(words[0]) and shutil.which(words[0]) is None:
            raise ArmwiseError(
                f'--command begins with "{words[0]}", which is not a program that can be run. Give its path, '
                "or name the interpreter first, as in `python score.py`."
            )
        return cls(tuple(words), timeout)

    def __call__(self, row: Mapping[str, Any]) -> object:
        def value(match: re.Match[str]) -> str:
            return match[1] or (as_text(row[match[2]]) if match[2] in row else match[0])

        try:
            ended = subprocess.run(
                [_FIELD.sub(value, word) for word in self.words],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=self.timeout,
                encoding="utf-8",
                errors="replace",
            )
        except subprocess.TimeoutExpired:
            raise ProgramFailed(f"no result within {self.timeout:g} seconds") from None
        if (
            ended.returncode == -signal.SIGINT
        ):  # Ctrl-C reaches the program too, and is no failure of its run.
            raise KeyboardInterrupt
        if ended.returncode:
            said = _last_line(ended.stderr) or _last_line(ended.stdout)
            raise ProgramFailed(f"exit status {ended.returncode}{said and ': '}{said}")
        if not (line := _last_line(ended.stdout)):
            raise ProgramFailed("the program printed nothing")
        return json.loads(line) if line.startswith("{") else line


def _whole_fields(words: list[str], columns: Collection[str]) -> list[str]:
    """Join again the parts of a column's name that has spaces."""
    joined = "\0".join(words)
    for name in columns:
        joined = joined.replace("{" + "\0".join(name.split()) + "}", "{" + name + "}")
    return joined.split("\0")


def _last_line(text: str) -> str:
    return (text.strip().splitlines() or [""])[-1].strip()
