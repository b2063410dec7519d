#!/usr/bin/env python3
"""Runs threadline, the floor and any other launchers in turn on the rig, and holds threadline against its marks.

Figures are medians over the rounds, but a count of lost or repeated answers is that of the worst round.
Each run's own figures go to stderr. The exit status is 1 if a mark is missed or a run breaks.
"""

from __future__ import annotations

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

from table import print_table

RIG = Path(__file__).resolve().parent / "rig"
OURS, FLOOR = RIG / "launch-threadline", RIG / "launch-floor"
LOOPBACK_ONLY = ["unshare", "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
COUNTS = {"unanswered", "answered_twice"}
Runs = dict[tuple[str, Path], list[dict[str, Any]]]


class Mark(NamedTuple):
    figure: str
    most: float | None = None
    times: str | None = None  # What `most` multiplies: "floor", "best peer" or another figure of the same run.


MARKS = {
    "latency": [
        Mark("p50_ms"),
        Mark("syncs_ms"),
        Mark("p50_less_syncs_ms", 1.5, "floor"),
        Mark("cpu_ms_per_message", 1.75, "floor"),
        Mark("unanswered", 0),
    ],
    "crowd": [
        Mark("seconds", 1.5, "floor"),
        Mark("answers_per_second"),
        Mark("memory_mb", 100),
        Mark("peak_memory_mb", 100),
        Mark("unanswered", 0),
    ],
    "limits": [Mark("seconds", 1.15, "floor_seconds"), Mark("unanswered", 0)],
    # 0.1% is one scheduler tick in the scenario's ten seconds.
    "idle": [Mark("memory_mb", 20), Mark("cpu_percent", 0.1), Mark("start_ms", 1, "best peer")],
    "crash": [Mark("unanswered", 0), Mark("answered_twice", 5)],
}


def kind(scenario: str) -> str:
    return scenario.partition(":")[0]


def name(launcher: Path) -> str:
    return launcher.name.removeprefix("launch-")


def scenarios(text: str) -> dict[str, str]:
    chosen = {kind(scenario): scenario for scenario in text.split(",") if scenario}
    if unknown := chosen.keys() - MARKS.keys():
        raise argparse.ArgumentTypeError(f"{', '.join(unknown)}: choose from {', '.join(MARKS)}")
    return chosen


def syncs_ms() -> float:
    """What the drive takes for the two syncs that an answer waits for: that of the message, and its own."""
    with tempfile.TemporaryFile(buffering=0) as file:
        times = []
        for _ in range(100):
            # The scenario pauses as long between messages, and a drive is slower after a pause.
            time.sleep(0.06)
            began = time.perf_counter()
            for _ in range(2):
                file.write(b"x" * 1500)
                os.fdatasync(file.fileno())
            times.append(time.perf_counter() - began)
    return round(1000 * statistics.median(times), 2)


def run(launcher: Path, scenario: str) -> dict[str, Any]:
    """A process for each run, so that none inherits a heap or sockets from the one before."""
    command = [*LOOPBACK_ONLY, sys.executable, str(RIG / "rig.py"), str(launcher), scenario]
    output = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False).stdout
    print(name(launcher), output.strip(), file=sys.stderr)
    figures: dict[str, Any] = json.loads(output.splitlines()[-1]) if output else {"scenario": scenario, "error": "the rig failed"}
    if figures.get("p50_ms"):
        figures["syncs_ms"] = syncs_ms() if launcher == OURS else 0
        figures["p50_less_syncs_ms"] = round(figures["p50_ms"] - figures["syncs_ms"], 2)
    return figures


def row(runs: Runs, scenario: str, mark: Mark, peers: list[Path]) -> list[str]:
    def value(launcher: Path, figure: str = mark.figure) -> float | None:
        found = [each[figure] for each in runs[scenario, launcher] if each.get(figure) is not None]
        return float(max(found) if figure in COUNTS else statistics.median(found)) if found else None

    def cell(launcher: Path) -> str:
        if (found := value(launcher)) is None:
            return "broke" if runs[scenario, launcher] else ""
        ran = runs[scenario, launcher][0]["scenario"]
        return f"{found:g}" + (f" ({ran})" if ran != scenario else "")

    cells = [scenario, mark.figure, *map(cell, [OURS, FLOOR, *peers])]
    if mark.most is None:
        return [*cells, "", "", ""]
    base: float | None = 1
    if mark.times == "floor":
        base = value(FLOOR)
    elif mark.times == "best peer":
        base = min(filter(None, map(value, peers)), default=None)
    elif mark.times:
        base = value(OURS, mark.times)
    limit = f"<= {mark.most:g}" + (f" x {mark.times}" if mark.times else "")
    if (ours := value(OURS)) is None or not base:
        return [*cells, "", limit, "unknown"]
    ratio = ours / base
    return [*cells, f"{ratio:.2f}" if mark.times else "", limit, "holds" if ratio <= mark.most else "MISSED"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("peers", nargs="*", type=Path, metavar="LAUNCHER")
    parser.add_argument("--rounds", type=int, default=3, help="runs of each scenario by each launcher")
    parser.add_argument(
        "--scenarios", type=scenarios, default="latency,crowd:10000,limits,idle,crash:100", help="as rig.py names them"
    )
    parser.add_argument("--peer-sizes", type=scenarios, default="", help="for slow peers, as crowd:1000,crash:10")
    options = parser.parse_args()
    if subprocess.run([*LOOPBACK_ONLY, "true"], check=False).returncode:
        sys.exit("cannot make a network namespace: `unshare -rn` and `ip` must work")

    runs: Runs = defaultdict(list)
    for round_ in range(options.rounds):
        for which, scenario in options.scenarios.items():
            sides = [(OURS, scenario)] + [(FLOOR, scenario)] * (which in ("latency", "crowd"))
            sides += [(peer, options.peer_sizes.get(which, scenario)) for peer in options.peers]
            # The order alternates, so that nobody always runs first.
            for launcher, sized in sides[:: -1 if round_ % 2 else 1]:
                runs[scenario, launcher].append(run(launcher, sized))

    chosen = options.scenarios.items()
    rows = [row(runs, scenario, mark, options.peers) for which, scenario in chosen for mark in MARKS[which]]
    print_table(["scenario", "figure", *map(name, [OURS, FLOOR, *options.peers]), "ratio", "mark", ""], *rows)
    if broken := sum("error" in each for side in runs.values() for each in side):
        print(f"runs that broke, and are left out: {broken}")
    return int(broken > 0 or any(cells[-1] == "MISSED" for cells in rows))


if __name__ == "__main__":
    sys.exit(main())
