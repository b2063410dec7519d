#!/usr/bin/env python3
"""Time to the first token of a warm follow-up: the bare agent, and the same agent behind the gateway. Then that of a
first message 5 s after /new, and of a follow-up after as long a pause.

    benches/warm.py [ROUNDS]

Needs the release build, and the agents that tests/run-real installs. The model answers at once, which is the worst
case for the ratio: a real model adds the same wait to both sides.
"""

from __future__ import annotations

import http.client
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
AGENTS = ROOT / "tests/agents"
Json = dict[str, Any]
Timer = Callable[[], float]
PROMPT = "say pong"


class Bench:
    def __init__(self, folder: Path, stack: ExitStack) -> None:
        self.folder, self.stack = folder, stack
        (folder / ".codex").mkdir()
        (folder / "work").mkdir()
        self.env = {"HOME": str(folder), "PATH": f"/usr/bin:/bin:{Path(shutil.which('node') or '').parent}"}
        model = self.spawn(sys.executable, AGENTS / "fake_model.py")
        assert model.stdout
        url = f"http://127.0.0.1:{model.stdout.readline().strip()}"
        self.env |= {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": "k", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
        (folder / ".codex/config.toml").write_text(
            "model = 'fake-model'\nmodel_provider = 'fake'\n[analytics]\nenabled = false\n[features]\nplugins = false\n"
            f"[model_providers.fake]\nname = 'fake'\nbase_url = '{url}/v1'\nwire_api = 'responses'\n"
        )
        self.env |= {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": "k", "GEMINI_MODEL": "gemini-2.5-flash"}
        (folder / ".gemini").mkdir()
        gemini = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        }
        (folder / ".gemini/settings.json").write_text(json.dumps(gemini))
        subprocess.run(["git", "init", "-q", folder / "work"], check=True)

    def spawn(self, *command: str | Path) -> subprocess.Popen[str]:
        pipe, quiet = subprocess.PIPE, subprocess.DEVNULL
        process = subprocess.Popen(
            command, env=self.env, cwd=self.folder / "work", stdin=pipe, stdout=pipe, stderr=quiet, text=True
        )
        self.stack.enter_context(process)
        self.stack.callback(process.terminate)
        return process

    def agent(self, name: str, *arguments: str) -> tuple[Callable[[Json], None], Callable[[str], Json]]:
        """How to write a line to the agent, and how to wait for the next one that holds some text."""
        process = self.spawn(AGENTS / "node_modules/.bin" / name, *arguments)
        lines = process.stdout
        assert lines
        return (
            lambda line: print(json.dumps(line), file=process.stdin, flush=True),
            lambda text: json.loads(next(line for line in lines if text in line)),
        )

    def claude(self) -> Timer:
        options = "-p --input-format stream-json --output-format stream-json --verbose --include-partial-messages"
        write, until = self.agent("claude", *options.split())
        message = {"type": "user", "message": {"role": "user", "content": PROMPT}}
        return timer(lambda: write(message), lambda: until('"text_delta"'), lambda: until('"type":"result"'))

    def codex(self) -> Timer:
        write, until = self.agent("codex", "app-server")
        write({"id": "hello", "method": "initialize", "params": {"clientInfo": {"name": "bench", "version": "1"}}})
        until('"hello"')
        write({"id": "open", "method": "thread/start", "params": {"approvalPolicy": "untrusted"}})
        params = {"threadId": until('"open"')["result"]["thread"]["id"], "input": [{"type": "text", "text": PROMPT}]}
        message = {"id": 1, "method": "turn/start", "params": params}
        return timer(lambda: write(message), lambda: until("agentMessage/delta"), lambda: until("turn/completed"))

    def gateway(self, kind: str) -> tuple[Timer, Callable[[], None]]:
        """A turn's timer, and how to begin a new session."""
        config = self.folder / "config.toml"
        config.write_text(
            f"[server]\nlisten = '127.0.0.1:0'\n[providers.{kind}]\nworkspace = 'work'\n"
            f"command = ['{AGENTS}/node_modules/.bin/{kind}']\n"
        )
        gateway = self.spawn(os.environ.get("THREADLINE", ROOT / "target/release/threadline"), "--config", config)
        next(line for line in gateway.stdout or [] if "Listening on" in line)
        endpoint = json.loads((self.folder / "data/gateway.json").read_text())
        headers, route = {"Authorization": f"Bearer {endpoint['token']}"}, "/api/v1/conversations/web:bench"
        posts, events = (http.client.HTTPConnection(endpoint["url"].removeprefix("http://")) for _ in range(2))
        events.request("GET", f"{route}/events", headers=headers)
        stream: Iterator[Json] = (json.loads(line[5:]) for line in events.getresponse() if line.startswith(b"data:"))

        def send(text: str = PROMPT) -> None:
            posts.request("POST", f"{route}/messages", json.dumps({"text": text}).encode(), headers)
            posts.getresponse().read()

        return timer(
            send,
            lambda: next(event for event in stream if event.get("text") == "pong"),
            lambda: next(event for event in stream if event.get("pending") == []),
        ), lambda: send("/new")


def timer(send: Callable[[], None], first_token: Callable[[], object], end: Callable[[], object]) -> Timer:
    def one_turn() -> float:
        began = time.perf_counter()
        send()
        first_token()
        seconds = time.perf_counter() - began
        end()
        # Agents tidy up after a turn, and that must not be charged to the other side.
        time.sleep(0.25)
        return seconds

    return one_turn


def main(rounds: int) -> None:
    for kind, bare in (("claude", Bench.claude), ("codex", Bench.codex), ("gemini", None)):
        with ExitStack() as stack:
            bench = Bench(Path(stack.enter_context(tempfile.TemporaryDirectory(dir=ROOT / "target"))), stack)
            turn, new_session = bench.gateway(kind)
            sides = {"gateway_ms": turn} | ({"bare_ms": bare(bench)} if bare else {})
            times = {"cold_ms": [turn()]}
            rows = [[side() for side in sides.values()] for _ in range(3 + rounds)][3:]
            times |= zip(sides, map(list, zip(*rows, strict=True)), strict=True)
            for _ in range(9):
                new_session()
                time.sleep(5)
                times.setdefault("after_new_ms", []).append(turn())
                # A pause alone slows the next turn.
                time.sleep(5)
                times.setdefault("after_pause_ms", []).append(turn())
            print(json.dumps({"agent": kind} | {name: round(1000 * statistics.median(each), 1) for name, each in times.items()}))


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 40)
