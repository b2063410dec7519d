// A bot on WeCom's Node SDK: wecom.cjs URL BOT_ID SECRET
const { WSClient } = require("@wecom/aibot-node-sdk");

const [wsUrl, botId, secret] = process.argv.slice(2);
const ignore = () => {};
const client = new WSClient({ botId, secret, wsUrl, logger: { ...console, debug: ignore, info: ignore } });
client.on("message.text", async (frame) => {
  const content = `sdk: ${frame.body.text.content}`;
  await client.replyStream(frame, "stream", content, true);
  await client.sendMessage(frame.body.from.userid, { msgtype: "markdown", markdown: { content } });
  const { media_id } = await client.uploadMedia(Buffer.from("x"), { type: "file", filename: content });
  await client.sendMediaMessage(frame.body.from.userid, "file", media_id);
});
client.connect();
