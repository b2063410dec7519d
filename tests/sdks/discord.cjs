// A bot on discord.js: discord.cjs URL TOKEN
const { Client, Events, Partials } = require("discord.js");

const [url, token] = process.argv.slice(2);
const intents = ["Guilds", "GuildMessages", "DirectMessages", "MessageContent"];
const client = new Client({ intents, partials: [Partials.Channel], rest: { api: `${url}/api` } });
client.on(Events.MessageCreate, async ({ channel, id }) => {
  const history = await channel.messages.fetch({ after: "1" });
  const content = `sdk: ${history.get(id).content}`;
  await channel.send({ content, nonce: "1", enforceNonce: true });
  await channel.send({ content, files: [{ attachment: Buffer.from("x"), name: "x.txt" }] });
});
client.login(token);
