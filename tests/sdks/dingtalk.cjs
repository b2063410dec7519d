// A bot on DingTalk's Node SDK: dingtalk.cjs URL CLIENT_ID CLIENT_SECRET
const assert = require("node:assert");

const [url, clientId, clientSecret] = process.argv.slice(2);
// The SDK has no setting for its host.
require("./node_modules/dingtalk-stream/dist/constants.cjs").GATEWAY_URL = `${url}/v1.0/gateway/connections/open`;
const { DWClient, GATEWAY_URL, TOPIC_ROBOT } = require("dingtalk-stream");
assert(GATEWAY_URL.startsWith(url));

const client = new DWClient({ clientId, clientSecret });
client.registerCallbackListener(TOPIC_ROBOT, async ({ headers, data }) => {
  const { sessionWebhook, text } = JSON.parse(data);
  const body = JSON.stringify({ msgtype: "text", text: { content: `sdk: ${text.content.trim()}` } });
  await fetch(sessionWebhook, { method: "POST", body });
  client.socketCallBackResponse(headers.messageId, {});
});
client.connect();
