"""A small HTTP/1.1 server on loopback, quick enough not to show in a latency figure."""

from __future__ import annotations

import asyncio
import json
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass, field
from email.parser import BytesParser
from email.policy import HTTP
from typing import Any
from urllib.parse import parse_qsl, urlsplit


@dataclass
class Request:
    path: str
    query: str
    headers: dict[str, str]
    body: bytes

    def params(self) -> dict[str, Any]:
        """Query, JSON, form and multipart fields alike; an upload is (file name, bytes)."""
        found: dict[str, Any] = dict(parse_qsl(self.query))
        kind = self.headers.get("content-type", "")
        if not self.body:
            return found
        if "multipart" in kind:
            form = BytesParser(policy=HTTP).parsebytes(f"content-type: {kind}\r\n\r\n".encode() + self.body)
            for part in form.iter_parts():
                name, data = str(part.get_param("name", header="content-disposition")), part.get_payload(decode=True)
                assert isinstance(data, bytes)
                found[name] = (part.get_filename(), data) if part.get_filename() else data.decode()
        elif "urlencoded" in kind:
            found.update(parse_qsl(self.body.decode()))
        else:
            found.update(json.loads(self.body) or {})
        return found


@dataclass
class Response:
    body: bytes | AsyncIterator[bytes]
    status: int = 200
    headers: dict[str, str] = field(default_factory=lambda: {"content-type": "application/json"})


def as_json(value: Any, status: int = 200) -> Response:
    return Response(json.dumps(value).encode(), status)


Handler = Callable[[Request], Awaitable[Response]]


async def serve(handler: Handler) -> tuple[asyncio.Server, str]:
    """Serves `handler` on a free port. A handler raises ConnectionError to hang up."""

    async def connection(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            while True:
                await _write(writer, await handler(await _read(reader)))
        except (ConnectionError, asyncio.IncompleteReadError, asyncio.CancelledError):
            pass
        finally:
            writer.close()

    server = await asyncio.start_server(connection, "127.0.0.1", 0, backlog=4096)
    return server, f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"


async def read_message(reader: asyncio.StreamReader) -> tuple[str, dict[str, str], bytes]:
    """The first line, headers and body of a request or a response."""
    first, *lines = (await reader.readuntil(b"\r\n\r\n")).decode("latin-1").strip().split("\r\n")
    headers = {name.lower(): value.strip() for name, _, value in (line.partition(":") for line in lines)}
    if headers.get("transfer-encoding", "").lower() == "chunked":
        body = b""
        while size := int(await reader.readuntil(b"\r\n"), 16):
            body += (await reader.readexactly(size + 2))[:-2]
        await reader.readuntil(b"\r\n")
    else:
        body = await reader.readexactly(int(headers.get("content-length", 0)))
    return first, headers, body


async def _read(reader: asyncio.StreamReader) -> Request:
    first, headers, body = await read_message(reader)
    url = urlsplit(first.split(" ")[1])
    return Request(url.path, url.query, headers, body)


async def _write(writer: asyncio.StreamWriter, response: Response) -> None:
    head = f"HTTP/1.1 {response.status} -\r\n" + "".join(f"{k}: {v}\r\n" for k, v in response.headers.items())
    if isinstance(response.body, bytes):
        writer.write(f"{head}content-length: {len(response.body)}\r\n\r\n".encode() + response.body)
    else:
        writer.write(f"{head}transfer-encoding: chunked\r\n\r\n".encode())
        async for chunk in response.body:
            writer.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
            await writer.drain()
        writer.write(b"0\r\n\r\n")
    await writer.drain()
