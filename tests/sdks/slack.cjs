// A bot on Slack's Node SDK: slack.cjs URL APP_TOKEN BOT_TOKEN
const { SocketModeClient } = require("@slack/socket-mode");
const { WebClient } = require("@slack/web-api");

const [url, appToken, botToken] = process.argv.slice(2);
const slackApiUrl = `${url}/api/`;
const web = new WebClient(botToken, { slackApiUrl });
const socket = new SocketModeClient({ appToken, clientOptions: { slackApiUrl } });
socket.on("message", async ({ event: { channel }, ack }) => {
  await ack();
  const { messages } = await web.conversations.history({ channel });
  const text = `sdk: ${messages[0].text}`;
  await web.chat.postMessage({ channel, text });
  await web.filesUploadV2({ channel_id: channel, file: Buffer.from("x"), filename: "a.txt", title: text });
});
socket.start();
