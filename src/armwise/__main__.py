import sys

from armwise.cli import program

sys.exit(program())
