#!/usr/bin/env python3
"""Whether threadline's costs grow with its store, a conversation's age, an answer's length or its time in service."""

from __future__ import annotations

import asyncio
import signal
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent / "rig"))

from choice import run_chosen
from gateway import Gateway
from rig import follow_ups
from soak import soak
from table import print_table
from telegram import Shown

Samples = list[dict[str, float]]
ROUNDS = 5
UNPACED = "chat_sends_per_second = 100000"
ECHO = "\n[providers.echo]"
MARKDOWN = (
    "## Step\n\n**Changed** `my_file.rs`, as 1 < 2 && *线程* [holds](https://example.com).\n\n- one\n  - two\n\n"
    "| name | size |\n|---|---|\n| cell | 7 |\n\n```rust\nlet v: Vec<u8> = a_b * c_d;\n```\n\n> Quoted.\n\n"
)


def report(sides: dict[str, Samples], marks: dict[str, str]) -> None:
    """The medians of a small and a large case, and their ratio."""
    rows: list[list[str | float]] = []
    for figure in next(iter(sides.values()))[0]:
        small, large = (statistics.median(sample[figure] for sample in side) for side in sides.values())
        rows.append([figure, small, large, large / small, marks.get(figure, "")])
    print_table(["figure", *sides, "ratio", "mark"], *rows)


async def timed(gateway: Gateway, send: Callable[[], object], ends: Callable[[Shown], object]) -> float:
    """Milliseconds from `send` until a chat shows what `ends` accepts."""
    shown: asyncio.Queue[Shown] = asyncio.Queue()
    gateway.telegram.on_shown = shown.put_nowait
    began = time.monotonic()
    send()
    while not ends(await asyncio.wait_for(shown.get(), 120)):
        pass
    return 1000 * (time.monotonic() - began)


async def stored(conversations: int = 100_000) -> None:
    """A store of N conversations (100,000) against an empty one."""

    async def visit(gateway: Gateway) -> dict[str, float]:
        start = await gateway.start()
        await gateway.ask(gateway.users[0])
        await asyncio.sleep(2)
        memory = gateway.memory_mb()
        latency = await follow_ups(gateway, 100)
        if latency["unanswered"]:
            raise RuntimeError(f"messages went unanswered: {latency}")
        await gateway.stop(signal.SIGKILL)
        recovery = await gateway.start()
        await gateway.stop()
        return {figure: latency[figure] for figure in ("p50_ms", "cpu_ms_per_message")} | {
            "memory_mb": memory,
            "start_ms": 1000 * start,
            "start_after_kill_ms": 1000 * recovery,
            "disk_mb": gateway.disk_mb(),
        }

    async with Gateway(ECHO) as empty, Gateway(ECHO) as full:
        numbers = iter(range(conversations))

        async def fill() -> None:
            for number in numbers:
                verdict = await full.post(f"web:{number}", "messages", text="hello", settings={"provider": "echo"})
                if verdict != "started":
                    raise RuntimeError(f"conversation {number} was not made: {verdict}")

        for gateway in (empty, full):
            await gateway.start()
        began = time.monotonic()
        await asyncio.gather(*(fill() for _ in range(32)))
        print(f"filled in {time.monotonic() - began:.0f} s, with at most {full.memory_mb('VmHWM'):.0f} MB", flush=True)
        for gateway in (empty, full):
            await gateway.stop()
        rounds = [(await visit(empty), await visit(full)) for _ in range(ROUNDS)]
    sides = {"empty": [pair[0] for pair in rounds], f"{conversations} stored": [pair[1] for pair in rounds]}
    marks = {"p50_ms": "ratio <= 1.2", "memory_mb": "< 60", "start_ms": "< 1000", "start_after_kill_ms": "< 1000"}
    report(sides, marks)


async def turns(age: int = 10_000) -> None:
    """The hundred turns around a conversation's Nth (10,000) against those around the 100th, with provider echo."""

    async def say(gateway: Gateway, text: str, awaited: str, chat: int = 0) -> float:
        user = gateway.users[chat]
        return await timed(gateway, lambda: gateway.telegram.say(user, text), lambda shown: awaited in shown.text)

    async with Gateway(UNPACED + ECHO, users=2) as young, Gateway(UNPACED + ECHO, users=2) as old:
        # Both stores hold both conversations, so only the age of the one that is timed differs.
        for gateway, ages in ((young, (100, age)), (old, (age, 100))):
            await gateway.start()
            for chat, middle in enumerate(ages):
                await say(gateway, "/provider echo", "echo", chat)
                for turn in range(middle - 50):
                    await say(gateway, f"early{turn}x", f"early{turn}x", chat)
        await asyncio.sleep(2)
        times: dict[Gateway, list[float]] = {young: [], old: []}
        cpu = {gateway: gateway.cpu_seconds() for gateway in times}
        for turn in range(100):
            for gateway, taken in times.items():
                taken.append(await say(gateway, f"timed{turn}x", f"timed{turn}x"))
                await asyncio.sleep(0.03)  # What follows an answer must not delay the other side.

        def figures(gateway: Gateway) -> Samples:
            each = 1000 * (gateway.cpu_seconds() - cpu[gateway]) / len(times[gateway])
            return [{"p50_ms": statistics.median(times[gateway]), "cpu_ms_per_turn": each}]

        sides = {"turn 100": figures(young), f"turn {age}": figures(old)}
    report(sides, dict.fromkeys(["p50_ms", "cpu_ms_per_turn"], "ratio about 1"))


async def answer(kilobytes: int = 1000) -> None:
    """A Markdown answer of N KB (1,000) against a tenth of it, streamed to Telegram 40 characters at a time."""
    if kilobytes < 200:
        sys.exit("the least is 200: an answer is timed until its file arrives, and a short one has none")
    async with Gateway(UNPACED, users=1 + 4 * ROUNDS) as gateway:
        gateway.model.piece = 40
        users = iter(gateway.users)  # A chat for each answer, or the earlier ones would go along as history.

        async def stream(size: int, think: float) -> dict[str, float]:
            user, text = next(users), MARKDOWN * (1000 * size // len(MARKDOWN.encode()))
            cpu = gateway.cpu_seconds()
            wall = await timed(gateway, lambda: gateway.send(user, think=think, answer=text), lambda shown: shown.file)
            await asyncio.sleep(0.5)
            if not any(shown.file and text.encode() in shown.file[1] for shown in gateway.telegram.shown[user]):
                raise RuntimeError(f"the answer of {size} KB did not arrive whole")
            return {"cpu_ms": 1000 * (gateway.cpu_seconds() - cpu), "wall_ms": wall}

        await gateway.start()
        sizes = kilobytes // 10, kilobytes
        await stream(sizes[0], 0)
        # Only a slow stream lasts long enough for the live message to be rendered, again and again.
        for title, seconds_per_kb in (("as fast as the rig can", 0), ("at 50 KB a second", 0.02)):
            rounds = [[await stream(size, size * seconds_per_kb) for size in sizes] for _ in range(ROUNDS)]
            print(title)
            sides = {f"{size} KB": [pair[i] for pair in rounds] for i, size in enumerate(sizes)}
            report(sides, dict.fromkeys(["cpu_ms", "wall_ms"], "ratio about 10, or less"))


if __name__ == "__main__":
    run_chosen(__doc__, stored, turns, answer, soak)
