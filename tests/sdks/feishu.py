"""A bot on Feishu's Python SDK: feishu.py URL TRANSPORT APP_ID APP_SECRET VERIFICATION_TOKEN ENCRYPT_KEY."""

import json
import sys
import uuid
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import lark_oapi as lark
from lark_oapi.api.im import v1 as im

url, transport, app_id, app_secret, token, key = sys.argv[1:]
messages = lark.Client.builder().app_id(app_id).app_secret(app_secret).domain(url).build().im.v1.message


def answer(data):
    message = data.event.message
    content = json.dumps({"text": "sdk: " + json.loads(message.content)["text"]})
    body = im.ReplyMessageRequestBody.builder().msg_type("text").content(content).uuid(uuid.uuid4().hex)
    request = im.ReplyMessageRequest.builder().message_id(message.message_id)
    assert messages.reply(request.request_body(body.build()).build()).success()
    body = im.CreateMessageRequestBody.builder().msg_type("text").content(content).uuid(uuid.uuid4().hex)
    request = im.CreateMessageRequest.builder().receive_id_type("chat_id")
    assert messages.create(request.request_body(body.receive_id(message.chat_id).build()).build()).success()


handler = lark.EventDispatcherHandler.builder(key, token).register_p2_im_message_receive_v1(answer).build()


class Webhook(BaseHTTPRequestHandler):
    def do_POST(self):
        request = lark.RawRequest()
        request.uri, request.headers = self.path, {name.title(): value for name, value in self.headers.items()}
        request.body = self.rfile.read(int(self.headers["content-length"]))
        response = handler.do(request)
        self.send_response(response.status_code)
        self.end_headers()
        self.wfile.write(response.content)


if transport == "socket":
    lark.ws.Client(app_id, app_secret, event_handler=handler, domain=url, log_level=lark.LogLevel.WARNING).start()
else:
    server = HTTPServer(("127.0.0.1", 0), Webhook)
    Path("endpoint.json").write_text(json.dumps({"url": f"http://127.0.0.1:{server.server_port}"}))
    server.serve_forever()
