#!/usr/bin/env python3
"""Real power cuts, full disks and flipped bits. Needs root, for loop devices and mounts."""

from __future__ import annotations

import asyncio
import json
import os
import random
import shutil
import signal
import subprocess
import sys
from collections import Counter
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parent / "rig"))

from choice import run_chosen
from gateway import Gateway
from model import Probe
from stage import Stage
from table import print_table

CHATS = 40
WRITERS = 8
Entries = list[dict[str, Any]]


def run(*command: str | Path) -> None:
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


@contextmanager
def mounted(folder: Path, *source: str | Path) -> Iterator[None]:
    folder.mkdir(exist_ok=True)
    run("mount", *source, folder)
    try:
        yield
    finally:
        run("umount", "--lazy", folder)


async def transcript(gateway: Gateway, chat: str) -> Entries:
    entries: Entries = []
    after = 0
    with suppress(RuntimeError):  # A conversation that is missing has no entries.
        while after is not None:
            page = json.loads(await gateway.call("GET", f"/api/v1/conversations/{chat}/transcript?after={after}"))
            entries += page["entries"]
            after = page["next"]
    return entries


async def calm(gateway: Gateway) -> None:
    """Waits until the gateway takes messages, and has none left to answer."""
    async with asyncio.timeout(60):
        while True:
            views = json.loads(await gateway.call("GET", "/api/v1/conversations"))["conversations"]
            paused = json.loads(await gateway.call("GET", "/healthz"))["status"] == "paused"
            if not paused and not any(view.get("turn") or view["queue"] for view in views):
                return
            await asyncio.sleep(0.02)


class Senders:
    """Sends messages and files through the API, and remembers each that was acknowledged."""

    def __init__(self, gateway: Gateway, dice: random.Random, answer_bytes: int) -> None:
        self.gateway, self.dice, self.answer_bytes = gateway, dice, answer_bytes
        self.messages: dict[str, list[str]] = {}
        self.files: dict[str, bytes] = {}
        self.refused = asyncio.Event()
        self._numbers = count(1)

    async def _send(self) -> None:
        chat, number = f"web:{self.dice.randrange(CHATS)}", next(self._numbers)
        probe = self.gateway.probes[number] = Probe(number, 0, answer="word " * (self.answer_bytes // 5))
        if number % 10 == 0:
            route, data = f"/api/v1/conversations/{chat}/attachments", self.dice.randbytes(20_000)
            self.files[f"{route}/{json.loads(await self.gateway.call('POST', f'{route}?name=a.bin', data))['id']}"] = data
        elif await self.gateway.post(chat, "messages", text=f"look at {probe.mark}") != "not_submitted":
            self.messages.setdefault(chat, []).append(probe.mark)

    async def _keep_sending(self, stop: asyncio.Event) -> None:
        while not stop.is_set():
            try:
                await self._send()
            except RuntimeError as refusal:
                if " 503 " not in str(refusal):
                    raise
                self.refused.set()
                await asyncio.sleep(0.02)
            except (OSError, EOFError):
                return

    @asynccontextmanager
    async def sending(self) -> AsyncIterator[None]:
        stop = asyncio.Event()
        self.refused.clear()
        async with asyncio.TaskGroup() as senders:
            for _ in range(WRITERS):
                senders.create_task(self._keep_sending(stop))
            yield
            stop.set()

    async def account(self) -> Counter[str]:
        """Looks for all that has been acknowledged."""
        await calm(self.gateway)
        found: Counter[str] = Counter({"acknowledged": len(self.files), "lost": 0, "holes": 0})
        for chat, marks in self.messages.items():
            entries = await transcript(self.gateway, chat)
            texts = "\n".join(entry["text"] for entry in entries if entry["role"] != "assistant")
            found["acknowledged"] += len(marks)
            found["lost"] += sum(mark not in texts for mark in marks)
            asked = {entry.get("turn") for entry in entries if entry["role"] == "user"}
            ended = {entry.get("turn") for entry in entries if entry["role"] == "assistant" or "ending" in entry}
            found["holes"] += len(asked - ended) + (entries[-1]["seq"] - len(entries) if entries else 0)
        for route, data in self.files.items():
            try:
                found["lost"] += await self.gateway.call("GET", route) != data
            except RuntimeError:
                found["lost"] += 1
        found["taken for damage"] += (self.gateway.data / "set-aside").exists()
        return found


async def power(cuts: int = 100) -> Counter[str]:
    """N power cuts (100): ext4 on a loop device, whose file is copied while the gateway is frozen. Ten hit each store."""
    totals: Counter[str] = Counter()
    dice = random.Random(1)
    for first in range(0, cuts, 10):
        async with Gateway() as gateway:
            drive, copy, senders = gateway.dir / "drive", gateway.dir / "copy", Senders(gateway, dice, 4000)
            run("mkfs.ext4", "-q", "-E", "lazy_itable_init=0,lazy_journal_init=0", drive, "128M")
            # The kernel's own commits would change the file while it is being copied.
            source = ("-o", "loop,commit=600", drive)
            for _ in range(min(10, cuts - first)):
                with mounted(gateway.data, *source):
                    await gateway.start()
                    async with senders.sending():
                        await asyncio.sleep(dice.uniform(0.02, 0.4))
                        assert gateway.process
                        gateway.process.send_signal(signal.SIGSTOP)
                        await asyncio.to_thread(os.waitpid, gateway.process.pid, os.WUNTRACED)
                        run("cp", "--sparse=always", drive, copy)
                        await gateway.stop(signal.SIGKILL)
                copy.replace(drive)
                totals["power cuts"] += 1
            with mounted(gateway.data, *source):
                await gateway.start()
                totals.update(await senders.account())
                await gateway.stop()
    return totals


def fill(file: Path, leave: int) -> None:
    with suppress(OSError), open(file, "ab", buffering=0) as filler:
        filler.write(bytes(max(0, shutil.disk_usage(file.parent).free - leave)))


async def full(fills: int = 500) -> Counter[str]:
    """N disks (500) that fill up under 40 KB answers. Half lose their last byte at once, and a third see a kill too."""
    totals: Counter[str] = Counter()
    dice = random.Random(2)
    for number in range(fills):
        async with Gateway() as gateway:
            with mounted(gateway.data, "-t", "tmpfs", "-o", "size=48m", "tmpfs"):
                senders, filler = Senders(gateway, dice, 40_000), gateway.data / "filler"
                await gateway.start()
                fill(filler, (6 << 20) + dice.randrange(1_600_000))
                async with senders.sending():
                    if number % 2:
                        await asyncio.sleep(dice.uniform(0, 0.05))
                        fill(filler, 0)
                    await asyncio.wait_for(senders.refused.wait(), 60)
                if number % 3 == 0:
                    await gateway.stop(signal.SIGKILL)
                    totals["kills while full"] += 1
                    if number % 15 == 0:
                        await Stage.start(gateway)
                        await gateway.stop(signal.SIGKILL)
                        totals["starts while full"] += 1
                filler.unlink()
                if not gateway.process:
                    await gateway.start()
                await calm(gateway)
                # What was only in memory would show here.
                await gateway.stop(signal.SIGKILL)
                await gateway.start()
                totals.update(await senders.account())
                totals["fills"] += 1
                await gateway.stop(signal.SIGKILL)
    return totals


async def bits(flips: int = 200) -> Counter[str]:
    """N starts (200) on a store of 40 chats with one bit flipped. Half pick a file at random, and half a byte."""
    totals: Counter[str] = Counter({"chats that differ": 0})
    dice = random.Random(3)
    async with Gateway() as gateway:
        senders, original = Senders(gateway, dice, 2000), gateway.dir / "original"
        await gateway.start()
        for _ in range(2):
            # An erasure makes a snapshot, so that the store ends with both kinds of file.
            await gateway.post("web:erased", "messages", text="/status")
            await gateway.call("DELETE", "/api/v1/conversations/web:erased")
            async with senders.sending():
                await asyncio.sleep(0.5)
            await calm(gateway)
        whole = {chat: await transcript(gateway, chat) for chat in senders.messages}
        await gateway.stop()
        gateway.data.rename(original)
        for number in range(flips):
            shutil.copytree(original, gateway.data)
            files = [gateway.data / "format", *sorted((gateway.data / "store").rglob("*"))]
            files = [file for file in files if file.is_file() and file.stat().st_size]
            [file] = dice.choices(files, [file.stat().st_size if number % 2 else 1 for file in files])
            data = bytearray(file.read_bytes())
            data[dice.randrange(len(data))] ^= 1 << dice.randrange(8)
            file.write_bytes(data)
            await gateway.start()
            await gateway.call("POST", "/api/v1/repair")
            for chat, entries in whole.items():
                totals["chats that differ"] += await transcript(gateway, chat) != entries
            holds_records = file.name.startswith(("journal", "snapshot")) and file.parent.name == "store"
            totals["in records" if holds_records else "in the index or a marker"] += 1
            totals["reported"] += (gateway.data / "set-aside").exists()
            await gateway.stop(signal.SIGKILL)
            shutil.rmtree(gateway.data)
    return totals


def main() -> None:
    totals = run_chosen(__doc__, power, full, bits)
    print_table(*([name, str(number)] for name, number in totals.items()))
    sys.exit(any(totals[fault] for fault in ("lost", "holes", "taken for damage", "chats that differ")))


if __name__ == "__main__":
    main()
