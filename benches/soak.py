"""What a gateway holds on to under steady traffic. `growth.py soak` runs it."""

from __future__ import annotations

import asyncio
import os
import re
import statistics
from collections import Counter
from pathlib import Path

import traffic
from gateway import Gateway
from table import print_table

A_MINUTE = 0.0007
RETENTION = "[retention]\n" + "".join(f"{k}_days = {A_MINUTE}\n" for k in ("transcript", "attachment", "seen", "usage"))


async def sample(gateway: Gateway) -> dict[str, float]:
    [tasks] = re.findall(rb"(?m)^threadline_tasks (\S+)", await gateway.call("GET", "/metrics"))
    own, *children = gateway.family()
    return {
        "memory_mb": int(Path(f"/proc/{own}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 2**20,
        "disk_mb": await asyncio.to_thread(gateway.disk_mb),
        "descriptors": len(os.listdir(f"/proc/{own}/fd")),
        "threads": len(os.listdir(f"/proc/{own}/task")),
        "child_processes": len(children),
        "tasks": float(tasks),
    }


async def soak(minutes: int = 20) -> None:
    """N minutes (20) of mixed traffic, with retention at a minute: what the gateway holds, by quarter of the run."""
    async with Gateway(traffic.CONFIG + RETENTION, traffic.CHATS) as gateway:
        await gateway.start()
        people = traffic.Traffic(gateway)
        samples: list[dict[str, float]] = []
        running = asyncio.create_task(people.run(60 * minutes))
        # The last readers linger after the traffic ends, which is no part of the last quarter.
        while len(samples) < 30 * minutes and not running.done():
            samples.append(await sample(gateway))
            await asyncio.sleep(2)
        await running
        await asyncio.sleep(15)
        rest = await sample(gateway)
        await gateway.stop()

        rows: list[list[str | float]] = []
        for figure, at_rest in rest.items():
            values = [each[figure] for each in samples]
            means = [statistics.mean(values[len(values) * i // 4 : len(values) * (i + 1) // 4]) for i in range(4)]
            # The first quarter is the warm-up.
            rows.append([figure, *means, means[3] / means[1], max(values), at_rest])
        print_table(["mean of", "1st", "2nd", "3rd", "4th", "4th/2nd", "most", "15 s later"], *rows)
        print("done:", dict(people.done))
        probes = gateway.probes.values()
        print(f"answered in Telegram: {sum(bool(p.answered) for p in probes)} of {len(probes)} (some are stopped)")
        print("refused by Telegram:", dict(gateway.telegram.refusals))
        print("logged:", dict(Counter(re.findall(r"\b(WARN|ERROR|panicked)\b", gateway.log()))))
