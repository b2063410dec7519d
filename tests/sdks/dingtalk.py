"""A bot on DingTalk's Python SDK: dingtalk.py URL CLIENT_ID CLIENT_SECRET."""

import importlib
import os
import sys

# The SDK reads this as it is imported.
os.environ["DINGTALK_OPENAPI_ENDPOINT"], client_id, client_secret = sys.argv[1:]
sdk = importlib.import_module("dingtalk_stream")
assert sdk.DingTalkStreamClient.OPEN_CONNECTION_API.startswith(sys.argv[1])


class Bot(sdk.ChatbotHandler):
    async def process(self, callback):
        message = sdk.ChatbotMessage.from_dict(callback.data)
        text = "sdk: " + message.text.content.strip()
        self.reply_markdown("title", text, message)
        data = {"flowStatus": "3", "msgContent": text}
        sdk.CardReplier(self.dingtalk_client, message).create_and_deliver_card("template.schema", data)
        return sdk.AckMessage.STATUS_OK, "OK"


client = sdk.DingTalkStreamClient(sdk.Credential(client_id, client_secret))
client.register_callback_handler(sdk.ChatbotMessage.TOPIC, Bot())
client.start_forever()
