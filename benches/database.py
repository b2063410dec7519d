#!/usr/bin/env python3
"""Latency and throughput with the store in PostgreSQL, beside the built-in store. It needs Debian's postgresql."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from table import print_table

RIG = Path(__file__).resolve().parent / "rig"
ROUNDS = 5
FIGURES = {"latency": "p50_ms", "crowd:1000": "answers_per_second"}
NOBODY = 65534


@contextmanager
def server() -> Iterator[str]:
    """A new server with its default settings, on the same drive as the rig. Yields its URL."""
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"))
    # It refuses to run as root.
    user = NOBODY if os.getuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:
        os.chown(folder, user or -1, -1)

        def run(program: str, *arguments: str) -> None:
            command = [str(programs / program), "--pgdata=data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        run("initdb", "--username=bench", "--auth=trust", "--locale=C")
        run("pg_ctl", "start", "--log=log", f"--options=-k {folder} -h ''")
        try:
            yield f"postgres://bench@/postgres?host={folder}"
        finally:
            run("pg_ctl", "stop", "--mode=immediate")


def measure(scenario: str, more_config: str) -> float:
    command = [sys.executable, str(RIG / "rig.py"), str(RIG / "launch-threadline"), scenario]
    result = json.loads(subprocess.check_output(command, env=os.environ | {"RIG_MORE_CONFIG": more_config}))
    if result["unanswered"]:
        sys.exit(f"messages went unanswered: {result}")
    return float(result[FIGURES[scenario]])


def main() -> None:
    found: dict[tuple[str, str], list[float]] = defaultdict(list)
    for _ in range(ROUNDS):
        for scenario in FIGURES:
            found[scenario, "built in"].append(measure(scenario, ""))
            with server() as url:
                found[scenario, "PostgreSQL"].append(measure(scenario, f"[store]\nurl = '{url}'"))
    rows = []
    for scenario, figure in FIGURES.items():
        built_in, database = (statistics.median(found[scenario, store]) for store in ("built in", "PostgreSQL"))
        rows.append([scenario, figure, f"{built_in:g}", f"{database:g}", f"{database / built_in:.2f}"])
    print_table(["scenario", "figure", "built in", "PostgreSQL", "ratio"], *rows)


if __name__ == "__main__":
    main()
