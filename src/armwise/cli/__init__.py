"""The command line: parse, call one method, print."""

from armwise.cli.app import main

__all__ = ["main"]
