// A bot on Feishu's Node SDK: feishu.cjs URL socket APP_ID APP_SECRET
const lark = require("@larksuiteoapi/node-sdk");

const [domain, , appId, appSecret] = process.argv.slice(2);
const options = { domain, appId, appSecret, loggerLevel: lark.LoggerLevel.warn };
const messages = new lark.Client(options).im.message;

const eventDispatcher = new lark.EventDispatcher({}).register({
  "im.message.receive_v1": async ({ message }) => {
    const data = { msg_type: "text", content: JSON.stringify({ text: `sdk: ${JSON.parse(message.content).text}` }) };
    await messages.reply({ path: { message_id: message.message_id }, data: { ...data, uuid: "1" } });
    const params = { receive_id_type: "chat_id" };
    await messages.create({ params, data: { ...data, uuid: "2", receive_id: message.chat_id } });
  },
});
new lark.WSClient(options).start({ eventDispatcher });
