#!/usr/bin/env python3
"""How soon signed webhooks are acknowledged at a steady rate, and whether each is answered.

    benches/webhooks.py [PER_SECOND [SECONDS]]

DingTalk callbacks from 200 chats go to the release build, whose provider is `echo`. A request is timed from when it
was due, so a slow reply cannot hide the wait of those behind it.
"""

from __future__ import annotations

import asyncio
import base64
import hmac
import json
import os
import re
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SECRET = "a-client-secret"
CHATS = 200
Connection = tuple[asyncio.StreamReader, asyncio.StreamWriter]


async def read_message(reader: asyncio.StreamReader) -> tuple[bytes, bytes]:
    head = await reader.readuntil(b"\r\n\r\n")
    return head, await reader.readexactly(sum(map(int, re.findall(rb"(?i)content-length: (\d+)", head))))


def callback(number: int, platform: str) -> bytes:
    now = int(time.time() * 1000)
    sign = base64.b64encode(hmac.digest(SECRET.encode(), f"{now}\n{SECRET}".encode(), "sha256")).decode()
    body = json.dumps({
        "msgId": f"m{number}", "conversationId": f"c{number % CHATS}", "conversationType": "1", "senderStaffId": "ada",
        "sessionWebhook": f"{platform}/reply", "sessionWebhookExpiredTime": now + 3_600_000,
        "msgtype": "text", "text": {"content": f"mark{number}x"},
    })
    head = f"POST /hooks/dingtalk HTTP/1.1\r\nhost: x\r\ntimestamp: {now}\r\nsign: {sign}\r\ncontent-length: {len(body)}"
    return f"{head}\r\n\r\n{body}".encode()


async def main(folder: Path, rate: int = 500, seconds: int = 20) -> None:
    answered: set[bytes] = set()
    idle: list[Connection] = []

    async def platform(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        reply = b'{"errcode":0,"accessToken":"t","expireIn":7200}'
        try:
            while True:
                answered.update(re.findall(rb"mark\d+x", (await read_message(reader))[1]))
                writer.write(b"HTTP/1.1 200 OK\r\ncontent-length: %d\r\n\r\n%s" % (len(reply), reply))
        except (asyncio.IncompleteReadError, ConnectionError, asyncio.CancelledError):
            writer.close()

    server = await asyncio.start_server(platform, "127.0.0.1", 0)
    url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
    (folder / "config.toml").write_text(
        f"provider = 'echo'\n[server]\nlisten = '127.0.0.1:0'\n[channels.dingtalk]\ntransport = 'webhook'\n"
        f"client_id = 'a'\nclient_secret = '{SECRET}'\napi_url = '{url}'\nallow = ['ada']\nproxy = 'direct'\n"
        "sends_per_second = 100000\nchat_sends_per_second = 100000\n"
    )
    program = os.environ.get("THREADLINE", ROOT / "target/release/threadline")
    gateway = await asyncio.create_subprocess_exec(program, cwd=folder, stdout=asyncio.subprocess.PIPE)
    assert gateway.stdout
    await gateway.stdout.readuntil(b"Listening on http://127.0.0.1:")
    port = int(await gateway.stdout.readline())

    async def deliver(number: int, due: float) -> float:
        reader, writer = connection = idle.pop() if idle else await asyncio.open_connection("127.0.0.1", port)
        writer.write(callback(number, url))
        assert (await read_message(reader))[0].startswith(b"HTTP/1.1 200")
        idle.append(connection)
        return time.perf_counter() - due

    began, deliveries = time.perf_counter(), []
    for number in range(rate * seconds):
        await asyncio.sleep(began + number / rate - time.perf_counter())
        deliveries.append(asyncio.create_task(deliver(number, began + number / rate)))
    times = sorted(await asyncio.gather(*deliveries))
    while len(answered) < len(times) and time.perf_counter() < began + seconds + 30:
        await asyncio.sleep(0.1)
    gateway.terminate()
    await gateway.wait()
    percentiles = {f"p{share}_ms": round(1000 * times[len(times) * share // 100], 1) for share in (50, 99)}
    print(json.dumps({"sent": len(times), "unanswered": len(times) - len(answered)} | percentiles))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(dir=ROOT / "target") as scratch:
        asyncio.run(main(Path(scratch), *map(int, sys.argv[1:])))
