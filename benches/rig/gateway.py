"""A stage that knows its gateway to be threadline, and so reaches its HTTP API and its data folder."""

from __future__ import annotations

import asyncio
import json
import os
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from stage import Stage, until
from wire import read_message


class Gateway(Stage):
    def __init__(self, more_config: str = "", users: int = 20) -> None:
        super().__init__(str(Path(__file__).with_name("launch-threadline")), users)
        self.env["RIG_MORE_CONFIG"] = more_config
        self.data = self.dir / "data"
        self._idle: list[tuple[asyncio.StreamReader, asyncio.StreamWriter]] = []

    async def start(self) -> float:
        endpoint = self.data / "gateway.json"
        endpoint.unlink(missing_ok=True)  # A kill leaves the old port in it.
        seconds = await super().start()
        await until(lambda: endpoint.exists() and endpoint.stat().st_size, 10)
        found = json.loads(endpoint.read_text())
        self._port, self._token = urlsplit(found["url"]).port, found["token"]
        return seconds

    async def call(self, method: str, path: str, body: bytes = b"", key: str = "") -> bytes:
        while self._idle and self._idle[-1][0].at_eof():
            self._idle.pop()[1].close()
        reader, writer = self._idle.pop() if self._idle else await asyncio.open_connection("127.0.0.1", self._port)
        writer.write(self._request(method, path, body, key))
        status, _, reply = await read_message(reader)
        self._idle.append((reader, writer))
        if not status.startswith("HTTP/1.1 2"):
            raise RuntimeError(f"{method} {path}: {status} {reply[:200]!r}")
        return reply

    async def post(self, conversation: str, route: str, key: str = "", **body: object) -> str:
        """Posts a message or mail, and returns the verdict."""
        reply = await self.call("POST", f"/api/v1/conversations/{conversation}/{route}", json.dumps(body).encode(), key)
        return str(json.loads(reply)["verdict"])

    async def follow(self, conversation: str, seconds: float) -> None:
        """Reads a conversation's events for a while, then hangs up."""
        reader, writer = await asyncio.open_connection("127.0.0.1", self._port)
        writer.write(self._request("GET", f"/api/v1/conversations/{conversation}/events?after=0&html=true"))
        if not (status := await reader.readline()).startswith(b"HTTP/1.1 200"):
            raise RuntimeError(f"the events of {conversation}: {status!r}")
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while await reader.read(1 << 16):
                    pass
        writer.close()

    def disk_mb(self) -> float:
        blocks = 0
        # Retention deletes files while they are counted.
        for folder, _, files in os.walk(self.data):
            for name in [".", *files]:
                with suppress(FileNotFoundError):
                    blocks += Path(folder, name).lstat().st_blocks
        return blocks / 2048

    def _request(self, method: str, path: str, body: bytes = b"", key: str = "") -> bytes:
        head = [f"{method} {path} HTTP/1.1", f"host: 127.0.0.1:{self._port}", f"authorization: Bearer {self._token}"]
        head += [f"content-length: {len(body)}"] + [f"idempotency-key: {key}"] * bool(key)
        return "\r\n".join([*head, "", ""]).encode() + body
