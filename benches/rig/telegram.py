"""A stand-in for the Telegram Bot API that is as strict as the real one where gateways trip."""

from __future__ import annotations

import asyncio
import html
import json
import re
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from typing import Any
from urllib.parse import unquote

from wire import Request, Response, as_json

TOKEN = "7000000001:AAFrigrigrigrigrigrigrigrigrigrig00"
BOT = {"id": 7000000001, "is_bot": True, "first_name": "Rig", "username": "rig_bot"}
HTML_TAGS = {"b", "strong", "i", "em", "u", "ins", "s", "strike", "del", "span", "tg-spoiler", "a", "tg-emoji", "tg-time", "code", "pre", "blockquote"}
METERED = {"sendmessage", "editmessagetext", "senddocument", "sendphoto", "sendvoice", "sendrichmessage"}
ACCEPTED = {"sendchataction", "setmessagereaction", "setmycommands", "deletemycommands", "answercallbackquery", "sendmessagedraft", "sendrichmessagedraft", "setchatmenubutton", "pinchatmessage", "unpinchatmessage", "editforumtopic"}
Params = dict[str, Any]


class Refusal(Exception):
    def __init__(self, code: int, description: str, **parameters: int) -> None:
        self.response = as_json(
            {"ok": False, "error_code": code, "description": description}
            | ({"parameters": parameters} if parameters else {}),
            code,
        )


def flood(seconds: int) -> Refusal:
    return Refusal(429, f"Too Many Requests: retry after {seconds}", retry_after=seconds)


@dataclass
class Shown:
    """A message from the bot as the person sees it now."""

    id: int
    chat: int
    topic: int | None
    text: str
    source: str
    buttons: list[Params]
    file: tuple[str, bytes] | None = None


class Bucket:
    def __init__(self, rate: float, burst: float) -> None:
        self.rate, self.burst, self.left, self.at = rate, burst, burst, time.monotonic()

    def take(self) -> bool:
        now = time.monotonic()
        self.left, self.at = min(self.burst, self.left + (now - self.at) * self.rate), now
        if self.left < 1:
            return False
        self.left -= 1
        return True


def visible_text(source: str, mode: str | None) -> str:
    """What Telegram shows for `source`, or the refusal that it gives."""
    text = source
    if (mode or "").lower() == "html":
        opened: list[str] = []
        for tag in re.finditer(r"<(/?)([^\s<>]*)[^<>]*(>?)", source):
            closing, name, ended = tag.groups()
            if not ended or name not in HTML_TAGS or (closing and (not opened or opened.pop() != name)):
                raise Refusal(400, f'Bad Request: can\'t parse entities: Unsupported start tag "{name}"')
            if not closing:
                opened.append(name)
        if opened:
            raise Refusal(400, "Bad Request: can't parse entities: Can't find end tag")
        text = html.unescape(re.sub(r"<[^<>]*>", "", source))
    elif (mode or "").lower() == "markdownv2":
        text = re.sub(r"\\(.)|[*_~`|]", lambda m: m.group(1) or "", source, flags=re.DOTALL)
    if not text.strip():
        raise Refusal(400, "Bad Request: message text is empty")
    if len(text.encode("utf-16-le")) // 2 > 4096:
        raise Refusal(400, "Bad Request: message is too long")
    return text


def _object(value: Any) -> Any:
    return json.loads(value) if isinstance(value, str) else value


def _chat(chat: int, forum: bool = False) -> Params:
    if chat > 0:
        return {"id": chat, "type": "private", "first_name": f"User {chat}"}
    return {"id": chat, "type": "supergroup", "title": "Team"} | ({"is_forum": True} if forum else {})


def _user(user: int) -> Params:
    return {"id": user, "is_bot": False, "first_name": f"User {user}", "username": f"user{user}"}


class Telegram:
    def __init__(self, sends_per_second: int | None = None) -> None:
        """With `sends_per_second`, flood control is on: that many in all, and about one per chat."""
        self.shown: dict[int, list[Shown]] = defaultdict(list)
        self.files: dict[str, bytes] = {}
        self.calls: Counter[str] = Counter()
        self.refusals: Counter[int] = Counter()
        self.fault: Callable[[str, Params], None] = lambda method, params: None
        self.on_shown: Callable[[Shown], None] = lambda shown: None
        self.polled = asyncio.Event()
        self._updates: list[Params] = []
        self._update_ids, self._message_ids = count(100_001), count(1)
        self._arrived = asyncio.Event()
        self._poll = self.polls_before = 0
        self._overall = Bucket(sends_per_second, sends_per_second) if sends_per_second else None
        self._per_chat: dict[int, Bucket] = defaultdict(lambda: Bucket(1, 4))

    def push(self, **update: Any) -> None:
        self._updates.append({"update_id": next(self._update_ids), **update})
        self._wake()

    def say(self, user: int, text: str | None, chat: int | None = None, topic: int | None = None, **more: Any) -> int:
        """A person sends `text`; `more` adds fields of the Bot API's Message."""
        message: Params = {"message_id": next(self._message_ids), "date": int(time.time()), "from": _user(user)}
        message["chat"] = _chat(chat or user, forum=topic is not None)
        if text is not None:
            message["text"] = text
            if entities := [
                {
                    "type": "bot_command" if found.group()[0] == "/" else "mention",
                    "offset": len(text[: found.start()].encode("utf-16-le")) // 2,
                    "length": len(found.group()),
                }
                for found in re.finditer(r"(?<!\S)(/\w+(@\w+)?(?![\w/])|@\w+)", text, re.ASCII)
            ]:
                message["entities"] = entities
        if topic is not None:
            message |= {"message_thread_id": topic, "is_topic_message": True}
        self.push(message=message | more)
        return int(message["message_id"])

    def press(self, user: int, shown: Shown, label: str) -> None:
        """A person presses the first button of `shown` whose text holds `label`."""
        button = next(b for b in shown.buttons if label.lower() in b["text"].lower())
        query = {"id": str(next(self._message_ids)), "from": _user(user), "chat_instance": str(shown.chat)}
        self.push(callback_query=query | {"message": self._message(shown), "data": button["callback_data"]})

    def text(self, chat: int) -> str:
        return "\n".join(shown.text for shown in self.shown[chat])

    async def handle(self, request: Request) -> Response:
        path = unquote(request.path)
        if path.startswith(f"/file/bot{TOKEN}/"):
            data = self.files.get(path.rsplit("/", 1)[1].split(".")[0])
            return Response(data or b"", 200 if data else 404, {"content-type": "application/octet-stream"})
        prefix, _, method = path.rpartition("/")
        method, params = method.lower(), request.params()
        self.calls[method] += 1
        try:
            if prefix != f"/bot{TOKEN}":
                raise Refusal(401, "Unauthorized")
            self.fault(method, params)
            overall = self._overall if method in METERED else None
            if overall and not (self._per_chat[int(params["chat_id"])].take() and overall.take()):
                raise flood(1)
            result = await self._get_updates(params) if method == "getupdates" else self._call(method, params)
            return as_json({"ok": True, "result": result})
        except Refusal as refusal:
            self.refusals[refusal.response.status] += 1
            return refusal.response

    def _wake(self) -> None:
        self._arrived.set()
        self._arrived = asyncio.Event()

    async def _get_updates(self, params: Params) -> list[Params]:
        """An offset confirms, and so forgets, every earlier update. A new poll ends the one before."""
        self._poll = mine = self._poll + 1
        self._wake()
        offset = int(params.get("offset") or 0)
        self._updates = self._updates[offset:] if offset < 0 else [u for u in self._updates if u["update_id"] >= offset]
        timeout = int(params.get("timeout") or 0)
        if timeout or self.calls["getupdates"] - self.polls_before >= 3:
            self.polled.set()
        if timeout and not self._updates:
            try:
                await asyncio.wait_for(self._arrived.wait(), timeout)
            except TimeoutError:
                pass
        if mine != self._poll:
            raise Refusal(409, "Conflict: terminated by other getUpdates request; make sure that only one bot instance is running")
        return self._updates[: min(100, int(params.get("limit") or 100))]

    def _call(self, method: str, params: Params) -> Any:
        match method:
            case "getme":
                abilities = "can_read_all_group_messages supports_inline_queries can_connect_to_business has_main_web_app"
                return BOT | {"can_join_groups": True} | dict.fromkeys(abilities.split(), False)
            case "getwebhookinfo":
                return {"url": "", "has_custom_certificate": False, "pending_update_count": len(self._updates)}
            case "deletewebhook":
                if params.get("drop_pending_updates") in (True, "true"):
                    self._updates.clear()
                return True
            case "getmycommands":
                return []
            case "getchat":
                return _chat(int(params["chat_id"])) | {"accent_color_id": 0, "max_reaction_count": 11}
            case "getfile":
                name = params["file_id"]
                if name not in self.files:
                    raise Refusal(400, "Bad Request: file is too big")
                return {"file_id": name, "file_unique_id": name, "file_size": len(self.files[name]), "file_path": f"files/{name}.bin"}
            case "sendmessage":
                return self._show(params, visible_text(params.get("text", ""), params.get("parse_mode")))
            case "senddocument" | "sendphoto" | "sendvoice":
                upload = next((value for value in params.values() if isinstance(value, tuple)), None)
                return self._show(params, params.get("caption", ""), upload)
            case "editmessagetext" | "editmessagereplymarkup":
                return self._edit(params)
            case "deletemessage":
                self.shown[int(params["chat_id"])].remove(self._find(params, "delete"))
                return True
        if method in ACCEPTED:
            return True
        raise Refusal(404, "Not Found")

    def _show(self, params: Params, text: str, file: tuple[str, bytes] | None = None) -> Params:
        topic = int(params.get("message_thread_id") or 0) or None
        shown = Shown(next(self._message_ids), int(params["chat_id"]), topic, text, params.get("text", text), self._buttons(params), file)
        self.shown[shown.chat].append(shown)
        self.on_shown(shown)
        return self._message(shown)

    def _edit(self, params: Params) -> Params:
        shown, buttons = self._find(params, "edit"), self._buttons(params)
        source = params.get("text", shown.source)
        if (source, buttons) == (shown.source, shown.buttons):
            raise Refusal(400, "Bad Request: message is not modified: specified new message content and reply markup are exactly the same as a current content and reply markup of the message")
        if "text" in params:
            shown.text = visible_text(source, params.get("parse_mode"))
        shown.source, shown.buttons = source, buttons
        self.on_shown(shown)
        return self._message(shown)

    def _find(self, params: Params, verb: str) -> Shown:
        for shown in self.shown[int(params["chat_id"])]:
            if shown.id == int(params["message_id"]):
                return shown
        raise Refusal(400, f"Bad Request: message to {verb} not found")

    @staticmethod
    def _buttons(params: Params) -> list[Params]:
        rows = (_object(params.get("reply_markup")) or {}).get("inline_keyboard", [])
        buttons = [button for row in rows for button in row]
        if any(len(button.get("callback_data", "").encode()) > 64 for button in buttons):
            raise Refusal(400, "Bad Request: BUTTON_DATA_INVALID")
        return buttons

    @staticmethod
    def _message(shown: Shown) -> Params:
        message = {"message_id": shown.id, "date": int(time.time()), "from": BOT, "text": shown.text}
        message["chat"] = _chat(shown.chat, forum=shown.topic is not None)
        return message | ({"message_thread_id": shown.topic, "is_topic_message": True} if shown.topic else {})
