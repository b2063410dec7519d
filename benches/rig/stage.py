"""One gateway process between the stand-in Telegram and the stand-in model."""

from __future__ import annotations

import asyncio
import os
import re
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from model import Model, Probe
from telegram import TOKEN, Shown, Telegram
from wire import serve

FIRST_USER = 1001


async def until(holds: Callable[[], object], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not holds():
        if time.monotonic() > deadline:
            return False
        await asyncio.sleep(0.02)
    return True


class Stage:
    def __init__(self, launcher: str, users: int = 20, sends_per_second: int | None = None) -> None:
        self.launcher = os.path.abspath(launcher)
        self.users = list(range(FIRST_USER, FIRST_USER + users))
        self.probes: dict[int, Probe] = {}
        self.telegram, self.model = Telegram(sends_per_second), Model(self.probes)
        self.telegram.on_shown = self._note_answers
        self.dir = Path(tempfile.mkdtemp(prefix="rig-"))
        self.env = {
            "RIG_DIR": str(self.dir),
            "RIG_TELEGRAM_TOKEN": TOKEN,
            "RIG_USERS": ",".join(map(str, self.users)),
            "RIG_SENDS_PER_SECOND": str(sends_per_second or 100_000),
        }
        self.process: subprocess.Popen[bytes] | None = None

    async def __aenter__(self) -> Self:
        telegram, self.env["RIG_TELEGRAM_URL"] = await serve(self.telegram.handle)
        model, model_url = await serve(self.model.handle)
        self.env["RIG_MODEL_URL"] = f"{model_url}/v1"
        self._servers = (telegram, model)
        return self

    async def __aexit__(self, *error: object) -> None:
        await self.stop(signal.SIGKILL)
        for server in self._servers:
            server.close()
        if os.environ.get("RIG_KEEP"):
            print(f"kept {self.dir}")
        else:
            shutil.rmtree(self.dir, ignore_errors=True)

    async def start(self) -> float:
        """Starts the gateway and returns the seconds until its first long poll."""
        self.telegram.polled.clear()
        self.telegram.polls_before = self.telegram.calls["getupdates"]
        began = time.monotonic()
        with open(self.dir / "gateway.log", "ab") as log:
            self.process = process = subprocess.Popen(
                [self.launcher], env=os.environ | self.env, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
            )
        while process.poll() is None and time.monotonic() - began < 180:
            with suppress(asyncio.TimeoutError):
                await asyncio.wait_for(self.telegram.polled.wait(), 0.2)
                return time.monotonic() - began
        raise RuntimeError(f"the gateway never polled; its log ends: {self.log()[-1500:]}")

    async def stop(self, how: signal.Signals = signal.SIGTERM) -> None:
        """Signals the gateway, waits for it, then ends whatever is left of its process group."""
        if process := self.process:
            self.process = None
            process.send_signal(how)
            await until(lambda: process.poll() is not None, 30)
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    def send(self, user: int, text: str = "please look at", think: float = 0, answer: str = "", **where: int) -> Probe:
        """`user` sends a marked message, to which the model takes `think` seconds to give `answer`."""
        probe = Probe(len(self.probes) + 1, where.get("chat", user), think, answer)
        self.probes[probe.number] = probe
        self.telegram.say(user, f"{text} {probe.mark}", **where)
        return probe

    async def ask(self, user: int, text: str = "please look at", **more: Any) -> Probe:
        probe = self.send(user, text, **more)
        await until(lambda: probe.answered, 60)
        return probe

    async def settle(self, probes: list[Probe], quiet: float) -> None:
        """Waits until all of `probes` are answered, or none has been for `quiet` seconds."""
        while left := [probe for probe in probes if not probe.answered]:
            if not await until(lambda: any(probe.answered for probe in left), quiet):
                return
            await asyncio.sleep(0.1)

    def log(self) -> str:
        return (self.dir / "gateway.log").read_text(errors="replace")

    def family(self) -> list[int]:
        """The gateway and its descendants."""
        found = [self.process.pid] if self.process else []
        for pid in found:
            with suppress(OSError):  # A process or a thread may end at any moment.
                for thread in os.listdir(f"/proc/{pid}/task"):
                    with suppress(OSError):
                        found += map(int, Path(f"/proc/{pid}/task/{thread}/children").read_text().split())
        return found

    def memory_mb(self, field: str = "VmRSS") -> float:
        return self._sum("status", lambda text: sum(map(int, re.findall(rf"{field}:\s+(\d+)", text)))) / 1024

    def cpu_seconds(self) -> float:
        """The living are read from their CPU clocks, since a tick of /proc is worth many messages."""
        reaped = self._sum("stat", lambda text: sum(map(int, text.rpartition(")")[2].split()[13:15])))
        seconds = reaped / os.sysconf("SC_CLK_TCK")
        for pid in self.family():
            with suppress(OSError):
                seconds += time.clock_gettime(~pid << 3 | 2)  # What clock_getcpuclockid(3) gives; Python lacks it.
        return seconds

    def _sum(self, name: str, read: Callable[[str], int]) -> int:
        total = 0
        for pid in self.family():
            with suppress(OSError):
                total += read(Path(f"/proc/{pid}/{name}").read_text())
        return total

    def _note_answers(self, shown: Shown) -> None:
        text = shown.text + (shown.file[1].decode(errors="replace") if shown.file else "")
        for number in re.findall(r"re(\d+)x", text):
            probe = self.probes.get(int(number))
            if probe and probe.chat == shown.chat:
                probe.answered = probe.answered or time.monotonic()
