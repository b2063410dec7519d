"""Figures in columns."""

from collections.abc import Sequence


def print_table(*rows: Sequence[str | float]) -> None:
    lines = [[cell if isinstance(cell, str) else f"{round(cell, 2):g}" for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(map(str.ljust, line, widths)).rstrip(), flush=True)
