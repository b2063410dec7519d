"""Holds a conversation through the client in `generated`, and checks each listing against its schema."""

import json
import sys
import time
from pathlib import Path

import jsonschema
from generated import AuthenticatedClient
from generated.api.default import get_conversation, get_transcript, send_message
from generated.models import MessageBody, Problem, Role

CHAT = "web:generated"
endpoint = json.loads(Path(sys.argv[1]).read_text())
client = AuthenticatedClient(base_url=endpoint["url"], token=endpoint["token"])

assert isinstance(get_conversation.sync(CHAT, client=client), Problem)
for turn, text in enumerate(["say one", "recall"], 1):
    receipts = [send_message.sync(CHAT, client=client, body=MessageBody(text), idempotency_key=text) for _ in range(2)]
    assert [(receipt.verdict, receipt.turn) for receipt in receipts] == [("started", turn)] * 2
    deadline = time.monotonic() + 45
    while get_conversation.sync(CHAT, client=client).turn is not None:
        assert time.monotonic() < deadline
        time.sleep(0.02)
entries = get_transcript.sync(CHAT, client=client).entries
assert [entry.text for entry in entries if entry.role == Role.USER] == ["say one", "recall"]

api, checked = json.loads(Path("openapi.json").read_text()), 0
for path, item in api["paths"].items():
    content = item.get("get", {}).get("responses", {}).get("200", {}).get("content", {})
    if "application/json" in content and "{seq}" not in path:
        reply = client.get_httpx_client().get(path.format(id=CHAT, by="person"), params={"person": "1001"})
        assert reply.status_code == 200, (path, reply.text)
        jsonschema.validate(reply.json(), content["application/json"]["schema"] | {"components": api["components"]})
        checked += 1
assert checked > 20
