"""Sizes past which armwise refuses before allocating. Each is well above real use."""

from armwise.core.errors import ArmwiseError

ROWS = 5_000_000
ITEMS = 1_000_000
RUNS = 1_000_000
ARMS = 200
LEVELS = 1_000
TERMS = 2_000
FORMULA_LENGTH = 4_000
# Cells held at once, of a table or of a model matrix: 800 MB as numbers.
CELLS = 100_000_000


def check(count: int, limit: int, what: str, advice: str = "") -> None:
    if count > limit:
        raise ArmwiseError(f"Too many {what}: {count:,}, and the limit is {limit:,}. {advice}".rstrip())


def check_table(rows: int, columns: int, source: str) -> None:
    check(rows, ROWS, f"rows in {source}", "Use a sample of them.")
    check(rows * columns, CELLS, f"cells in {source}", "Use fewer rows or columns.")
