#!/usr/bin/env python3
"""What the snapshot before a turn adds to it, in a repository of 10,000 files.

    benches/snapshots.py [ROUNDS]

It times the first token of a warm follow-up on Claude Code, in that repository and in a folder that is none. One file
changes before each turn. It needs what benches/warm.py needs.
"""

from __future__ import annotations

import json
import shutil
import statistics
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from warm import Bench

FILES = 10_000


def main(rounds: int) -> None:
    with ExitStack() as stack:
        folders = [Path(stack.enter_context(tempfile.TemporaryDirectory())) for _ in range(2)]
        plain, repository = (Bench(folder, stack) for folder in folders)
        shutil.rmtree(plain.folder / "work/.git")
        work = repository.folder / "work"
        for number in range(FILES):
            file = work / f"part{number % 20}/module{number % 500}/file{number}.txt"
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(f"line of file {number}\n" * 100)
        for command in ("add .", "-c user.name=a -c user.email=a@example.com -c gc.auto=0 commit -qm first"):
            subprocess.run(["git", *command.split()], cwd=work, check=True)
        sides = plain.gateway("claude")[0], repository.gateway("claude")[0]
        times = []
        for turn in range(3 + rounds):
            (work / "part0/module0/file0.txt").write_text(str(turn))
            times.append([1000 * side() for side in sides])
        without, within = zip(*times[3:], strict=True)
        base = statistics.median(without)
        added = {"median": statistics.median(within) - base, "most": max(within) - base}
        print(json.dumps({"files": FILES, "without_ms": round(base), "added_ms": {name: round(ms) for name, ms in added.items()}}))


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 40)
