#!/usr/bin/env python3
"""The page's first load, and the time to open a short and a long conversation. Needs the release build and chromedriver."""

from __future__ import annotations

import json
import os
import re
import statistics
import subprocess
import tempfile
import urllib.request
from contextlib import ExitStack
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
SIZES = (50, 10_000)
OPEN = """const [hash, last, done] = arguments, began = performance.now();
location.hash = hash;
const look = () => document.querySelector(".log")?.textContent.includes(last)
    ? requestAnimationFrame(() => done(performance.now() - began)) : setTimeout(look);
look();"""
BYTES = """const look = () => document.querySelector("main textarea")
    ? arguments[0](performance.getEntries().reduce((sum, entry) => sum + (entry.transferSize ?? 0), 0))
    : setTimeout(look);
look();"""


def call(url: str, body: object, token: str = "", method: str = "POST") -> Any:
    request = urllib.request.Request(url, json.dumps(body).encode(), {"Authorization": f"Bearer {token}"}, method=method)
    return json.load(urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request))


def main(folder: Path, stack: ExitStack) -> None:
    def start(pattern: str, *command: str | Path) -> str:
        process = stack.enter_context(subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True))
        stack.callback(process.terminate)
        return next(str(found[0]) for line in process.stdout or [] if (found := re.findall(pattern, line)))

    (folder / "config.toml").write_text("provider = 'echo'\n[server]\nlisten = '127.0.0.1:0'\n")
    link = start(r"http\S+code=\w+", os.environ.get("THREADLINE", ROOT / "target/release/threadline"))
    gateway = json.loads((folder / "data/gateway.json").read_text())
    for size in SIZES:
        for turn in range(size // 2, 0, -1):
            message = {"text": f"message {turn} of {size}.", "mode": "queue"}
            call(f"{gateway['url']}/api/v1/conversations/web:{size}/messages", message, gateway["token"])

    driver = "http://127.0.0.1:" + start(r"successfully on port (\d+)", "chromedriver", "--port=0")
    arguments = ["--headless", "--disable-background-networking"] + ["--no-sandbox"] * (os.geteuid() == 0)
    options = {"capabilities": {"alwaysMatch": {"goog:chromeOptions": {"args": arguments}}}}
    session = f"{driver}/session/" + call(f"{driver}/session", options)["value"]["sessionId"]
    stack.callback(call, session, {}, method="DELETE")

    def open_ms(size: int) -> float:
        script = {"script": OPEN, "args": [f"#chat/web:{size}", f"message 1 of {size}."]}
        return float(call(f"{session}/execute/async", script)["value"])

    call(f"{session}/url", {"url": link})
    figures = {"first_load_kb": call(f"{session}/execute/async", {"script": BYTES, "args": []})["value"] / 1000}
    times = zip(*([open_ms(size) for size in SIZES] for _ in range(20)), strict=True)
    figures |= {f"open_{size}_ms": statistics.median(each) for size, each in zip(SIZES, times, strict=True)}
    print(json.dumps({name: round(value) for name, value in figures.items()}))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(dir=ROOT / "target") as scratch, ExitStack() as cleanup:
        main(Path(scratch), cleanup)
