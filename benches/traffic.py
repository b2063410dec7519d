"""A seeded mix of all that people and programs do to a gateway."""

from __future__ import annotations

import asyncio
import json
import random
import time
from collections import Counter
from pathlib import Path

from gateway import Gateway

AGENT = Path(__file__).resolve().parent.parent / "tests/gateway/unruly_agent.sh"
CONFIG = f"[providers.agent]\nkind = 'claude'\ncommand = ['{AGENT}']\nworkspace = 'work'\n"
CHATS = 200
AGENT_CHATS = 12  # More than the pool holds, so that processes are evicted and resumed.
PER_SECOND = 30


class Traffic:
    def __init__(self, gateway: Gateway) -> None:
        self.gateway, self.dice = gateway, random.Random(1)
        self.agent_users, self.model_users = gateway.users[:AGENT_CHATS], gateway.users[AGENT_CHATS:]
        self.done: Counter[str] = Counter()

    async def run(self, seconds: int) -> None:
        """Acts at a steady rate, however slowly the gateway replies."""
        for user in self.agent_users:
            self.gateway.telegram.say(user, "/provider agent")
        # Only a conversation that exists can be followed or sent mail.
        for user in self.model_users:
            await self.gateway.post(f"web:{user}", "messages", text="hello")
        mix = {
            self.telegram: 35, self.api: 25, self.command: 10, self.agent: 8,
            self.mail: 7, self.reader: 7, self.document: 4, self.upload: 4,
        }
        began = time.monotonic()
        async with asyncio.TaskGroup() as acts:
            for number, act in enumerate(self.dice.choices(list(mix), list(mix.values()), k=PER_SECOND * seconds)):
                await asyncio.sleep(began + number / PER_SECOND - time.monotonic())
                acts.create_task(asyncio.wait_for(act(self.dice.choice(self.model_users), number), 60))
                self.done[act.__name__] += 1

    async def telegram(self, user: int, number: int) -> None:
        # Some turns last long enough for a live message, and to be steered or stopped.
        think = self.dice.choice([0, 0, 0.3, 3])
        self.gateway.send(user, think=think, answer="Some **words** and `code`. " * self.dice.randint(1, 40))

    async def api(self, user: int, number: int) -> None:
        await self.gateway.post(f"web:{user}", "messages", key=str(number), text=f"message {number}")

    async def command(self, user: int, number: int) -> None:
        text = self.dice.choice(["/new", "/status", "/stop", "/usage", "/queue run"])
        if number % 2:
            self.gateway.telegram.say(user, text)
        else:
            await self.gateway.post(f"web:{user}", "messages", text=text)

    async def agent(self, user: int, number: int) -> None:
        user = self.dice.choice(self.agent_users)
        [text] = self.dice.choices(["hello", "die", "hang", "/new", "/exit"], [85, 5, 2, 4, 4])
        self.gateway.telegram.say(user, text)
        if text == "hang":
            for command in ("/stop", "/new"):
                await asyncio.sleep(3)
                self.gateway.telegram.say(user, command)

    async def mail(self, user: int, number: int) -> None:
        await self.gateway.post(f"web:{user}", "mail", text=f"build {number} is green", trigger_turn=bool(number % 2))

    async def reader(self, user: int, number: int) -> None:
        await self.gateway.follow(f"web:{user}", self.dice.uniform(0, 10))

    async def document(self, user: int, number: int) -> None:
        self.gateway.telegram.files["data"] = self.dice.randbytes(20_000)
        file = {"file_id": "data", "file_unique_id": str(number), "file_name": "data.bin", "file_size": 20_000}
        self.gateway.telegram.say(user, None, document=file, caption="look at this")

    async def upload(self, user: int, number: int) -> None:
        path = f"/api/v1/conversations/web:{user}/attachments?name=notes.txt"
        file = json.loads(await self.gateway.call("POST", path, b"a line of notes\n" * 200))
        if number % 4:  # The rest are abandoned.
            await self.gateway.post(f"web:{user}", "messages", text="look at this", attachments=[file["id"]])
