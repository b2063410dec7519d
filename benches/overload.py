#!/usr/bin/env python3
"""What awkward answers, a long outage and a large erasure cost."""

from __future__ import annotations

import asyncio
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent / "rig"))

from choice import run_chosen
from gateway import Gateway
from stage import until
from table import print_table
from telegram import Params, Refusal

UNPACED = "chat_sends_per_second = 100000"
URL = "https://example.com/" + "u" * 1900
# What comes first, what is repeated, and what comes last.
SHAPES = {
    "prose": ("", "Some plain words, and then some more of them.\n\n", ""),
    "one link over many styles": ("[", "*a* b ", f"]({URL})"),
    "many uses of one link": (f"[x]: {URL}\n\n", "[x] ", ""),
    "a long table": ("| name | size |\n|---|---|\n", "| cell | 7 |\n", ""),
    "wide columns of empty cells": (("|" + "w" * 60) * 20 + "\n" + "|-" * 20 + "\n", "|" * 20 + "x\n", ""),
    "many styles": ("", "*a* **b** `c` ", ""),
    "many list items": ("", "- a\n", ""),
    "nested quotes": ("", "> ", "a"),
    "nested emphasis": ("", "__a ", "b" + " a__" * 100_000),
    "open brackets": ("", "[a ![", ""),
    "mentions": ("", "@a /b ", ""),
}


def reset_peak(gateway: Gateway) -> None:
    Path(f"/proc/{gateway.family()[0]}/clear_refs").write_text("5")


async def shapes(kilobytes: int = 1000) -> None:
    """An answer of N KB (1,000) in each awkward shape, while another chat keeps asking."""
    rows: list[list[str | float]] = []
    for name, (head, unit, tail) in SHAPES.items():
        async with Gateway(UNPACED) as gateway:
            await gateway.start()
            await gateway.ask(gateway.users[1])
            text = head + unit * ((1000 * kilobytes - len(tail)) // len(unit)) + tail
            large, waits = gateway.send(gateway.users[0], answer=text), []
            while not large.answered:
                gateway.telegram.say(gateway.users[1], "/new")
                small = await gateway.ask(gateway.users[1])
                waits.append((small.answered or time.monotonic()) - small.sent)
            peak, began = gateway.memory_mb("VmHWM"), time.monotonic()
            await gateway.call("GET", f"/api/v1/conversations/telegram:{large.chat}/transcript?html=true")
            rows.append([name, large.answered - large.sent, peak, 1000 * max(waits), time.monotonic() - began])
    print_table(["shape", "seconds", "peak_mb", "other_chat_worst_ms", "page_seconds"], *rows)


async def outage(chats: int = 10_000) -> None:
    """N chats (10,000) whose 4 KB answers wait while Telegram refuses every send, against a fifth as many."""

    def refuse(method: str, params: Params) -> None:
        if method == "sendmessage":
            raise Refusal(502, "Bad Gateway")

    async with Gateway(users=chats) as gateway:
        await gateway.start()
        gateway.telegram.fault = refuse
        probes, memory = [], []
        for part in (gateway.users[: chats // 5], gateway.users[chats // 5 :]):
            for user in part:
                probes.append(gateway.send(user, answer="Some **words** here. " * 190))
                if user % 100 == 0:
                    await until(lambda: probes[-1].asked, 60)
            await asyncio.sleep(5)
            memory.append(gateway.memory_mb())
        gateway.telegram.fault = lambda method, params: None
        await gateway.settle(probes, 30)
    each = 1024 * (memory[1] - memory[0]) / (chats - chats // 5)
    unanswered = sum(not probe.answered for probe in probes)
    print_table(["fifth_mb", "all_mb", "kb_for_each_more", "unanswered"], [*memory, each, unanswered])


async def erase(turns: int = 20_000) -> None:
    """Erasing a conversation of N turns (20,000)."""
    async with Gateway("[providers.echo]") as gateway:
        await gateway.start()
        await gateway.post("web:a", "messages", text="/provider echo")
        for turn in range(turns):
            await gateway.post("web:a", "messages", text=f"/queue turn {turn}: " + "some words " * 40)
            while b'"turn":null' not in await gateway.call("GET", "/api/v1/conversations/web:a"):
                pass
        before, disk = gateway.memory_mb(), gateway.disk_mb()
        reset_peak(gateway)
        began = time.monotonic()
        await gateway.call("DELETE", "/api/v1/conversations/web:a")
        figures = [time.monotonic() - began, before, gateway.memory_mb("VmHWM"), disk, gateway.disk_mb()]
    print_table(["seconds", "running_mb", "peak_mb", "disk_before_mb", "disk_after_mb"], figures)


if __name__ == "__main__":
    run_chosen(__doc__, shapes, outage, erase)
