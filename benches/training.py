#!/usr/bin/env python3
"""Ordinary work for the binary in $THREADLINE, from which .ci/guided learns which code runs most."""

import asyncio
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent / "rig"))

import traffic
from gateway import Gateway
from growth import MARKDOWN


async def stop_cleanly(gateway: Gateway) -> None:
    """The counts are written only at a clean exit."""
    process = gateway.process
    await gateway.stop()
    if not process or process.returncode != 0:
        sys.exit(f"the gateway did not exit cleanly; its log ends: {gateway.log()[-1500:]}")


async def train() -> None:
    async with Gateway(traffic.CONFIG, traffic.CHATS) as gateway:
        await gateway.start()
        await traffic.Traffic(gateway).run(40)
        await stop_cleanly(gateway)

    # A new store, since the traffic leaves turns that a restart would hold.
    async with Gateway(users=2000) as gateway:
        for answer in ("", "", MARKDOWN, ""):
            await gateway.start()
            probes = [gateway.send(user, answer=answer) for user in gateway.users]
            await gateway.settle(probes, quiet=30)
            if not all(probe.answered for probe in probes):
                sys.exit(f"some messages got no answer; the log ends: {gateway.log()[-1500:]}")
            await stop_cleanly(gateway)


if __name__ == "__main__":
    asyncio.run(train())
