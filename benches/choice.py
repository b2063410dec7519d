"""The command line of a script that holds several benchmarks."""

import argparse
import asyncio
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

Result = TypeVar("Result")


def run_chosen(about: str | None, *benches: Callable[..., Coroutine[Any, Any, Result]]) -> Result:
    """Each of `benches` is a command, and takes a size that has a default."""
    parser = argparse.ArgumentParser(description=about)
    commands = parser.add_subparsers(required=True)
    for bench in benches:
        command = commands.add_parser(bench.__name__, help=bench.__doc__, description=bench.__doc__)
        command.add_argument("size", nargs="?", type=int, metavar="N")
        command.set_defaults(bench=bench)
    options = parser.parse_args()
    result: Result = asyncio.run(options.bench(options.size) if options.size else options.bench())
    return result
