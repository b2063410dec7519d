"""A person on matrix-nio: person.py URL USER BOT plain|encrypted

It opens a direct chat with BOT. Each line of its input is a step as JSON, and each line of its output is a message
from BOT as JSON.
"""

import asyncio
import io
import json
import sys

import nio
from nio.crypto.attachments import decrypt_attachment

URL, USER, BOT, KIND = sys.argv[1:]


async def main():
    client = nio.AsyncClient(URL, USER, store_path=".", config=nio.AsyncClientConfig(encryption_enabled=True))
    await client.login("password")

    async def show(_, event):
        content = event.source["content"]
        content = content.get("m.new_content", content)
        line = {"id": event.event_id, "text": content.get("body"), "encrypted": event.decrypted}
        if file := content.get("file"):
            body = (await client.download(file["url"])).body
            line["file"] = decrypt_attachment(body, file["key"]["k"], file["hashes"]["sha256"], file["iv"]).decode()
        elif "url" in content:
            line["file"] = (await client.download(content["url"])).body.decode()
        if event.sender == BOT:
            print(json.dumps(line), flush=True)

    client.add_event_callback(show, (nio.RoomMessage, nio.RoomEncryptedMedia, nio.MegolmEvent))
    syncing = asyncio.create_task(client.sync_forever(timeout=30_000))
    state = [nio.EnableEncryptionBuilder().as_dict()] if KIND == "encrypted" else []
    room = (await client.room_create(is_direct=True, invite=[BOT], initial_state=state)).room_id
    while room not in client.rooms or BOT not in client.rooms[room].users:
        await client.synced.wait()

    while line := await asyncio.to_thread(sys.stdin.readline):
        step, kind = json.loads(line), "m.room.message"
        if "react" in step:
            kind = "m.reaction"
            content = {"m.relates_to": {"rel_type": "m.annotation", "event_id": step["to"], "key": step["react"]}}
        elif "file" in step:
            data = step["file"].encode()
            sent, key = await client.upload(io.BytesIO(data), encrypt=KIND == "encrypted", filesize=len(data))
            address = {"url": sent.content_uri}
            content = {"msgtype": "m.file", "filename": "notes.txt", "body": step["text"]}
            content |= {"file": key | address} if key else address
        else:
            content = {"msgtype": step.get("msgtype", "m.text"), "body": step["text"]}
            if "reply_to" in step:
                content["m.relates_to"] = {"m.in_reply_to": {"event_id": step["reply_to"]}}
        await client.room_send(room, kind, content, ignore_unverified_devices=True)
        print(json.dumps({"sent": True}), flush=True)
    syncing.cancel()


asyncio.run(main())
