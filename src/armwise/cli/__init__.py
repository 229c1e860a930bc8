"""The command line: parse, call one method, print."""

from armwise.cli.app import main, program

__all__ = ["main", "program"]
