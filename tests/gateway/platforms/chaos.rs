//! Every transport and every kind of fault at once, and then an account of each message.
//!
//! `CHAOS_SEED` and `CHAOS_ROUNDS` choose another run, or a longer one.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use reqwest::Method;
use rustix::process::{Signal, kill_process};
use serde_json::{Value, json};
use threadline_channels::Loose;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;

use super::conformance::in_group;
use super::dingtalk::DingTalk;
use super::feishu::Feishu;
use super::telegram::Bot;
use super::{Said, StandIn, discord, matrix, said, slack, wecom};
use crate::support::telegram::Fault;
use crate::support::{ADMIN, Gateway, MEMBER, Setup, eventually};

const QUEUE_LIMIT: usize = 15;
const CHANNELS: usize = 10;
const WEB: &str = "web:chaos";

#[derive(Clone, Copy, Debug)]
enum Trouble {
    Kill,
    FullDisk,
    DeadSockets,
    Redelivery,
    Refusals,
    Flood,
    SlowClients,
    ChannelEdit,
    BrokenConfig,
    DyingAgents,
}

const TROUBLES: [Trouble; 10] = {
    use Trouble::*;
    [Kill, FullDisk, DeadSockets, Redelivery, Refusals, Flood, SlowClients, ChannelEdit, BrokenConfig, DyingAgents]
};

/// On each channel the admin talks to the model, and the member to an agent's process.
struct Storm {
    gateway: Gateway,
    random: fastrand::Rng,
    telegram: [Arc<Bot>; 2],
    feishu: [Arc<Feishu>; 2],
    dingtalk: [Arc<DingTalk>; 2],
    /// Slack, Discord, Matrix and WeCom.
    others: [Arc<dyn StandIn>; 4],
    /// Each message's tag, by the channel's number and the sender.
    sent: BTreeMap<(usize, i64), Vec<String>>,
    sent_by_api: Vec<String>,
    tags: usize,
    /// How often sends in flight were cut off.
    cuts: usize,
    slow_clients: Vec<TcpStream>,
}

impl Storm {
    async fn start(seed: u64) -> Self {
        let mut storm = Self {
            gateway: Gateway::prepare(Setup::default()).await,
            random: fastrand::Rng::with_seed(seed),
            telegram: [Bot::start(false).await, Bot::start(true).await],
            feishu: [Feishu::start(false).await, Feishu::start(true).await],
            dingtalk: [DingTalk::start(false).await, DingTalk::start(true).await],
            others: [
                slack::Slack::start().await,
                discord::Discord::start().await,
                matrix::Matrix::start().await,
                wecom::WeCom::start().await,
            ],
            sent: BTreeMap::new(),
            sent_by_api: Vec::new(),
            tags: 0,
            cuts: 0,
            slow_clients: Vec::new(),
        };
        let mut config = storm.gateway.read("config.toml");
        config = config.replace("[server]", "[server]\npublic_url = 'https://bot.example.com'");
        config += &format!("[conversations]\nqueue_limit = {QUEUE_LIMIT}\n[pool]\nmax_processes = 4\n");
        config += &format!("[providers.agent]\nworkspace = 'work'\n{}\n", Setup::unruly().provider);
        for (number, platform) in storm.platforms().iter().enumerate() {
            let transport = if platform.sender().is_webhook() { "transport = 'webhook'" } else { "" };
            config += &format!("[channels.c{number}]\nsends_per_second = 999\nchat_sends_per_second = 999\n");
            config += &format!("{transport}\n{}\n", platform.table());
            platform.sender().reach(storm.gateway.path("data/gateway.json"), &format!("c{number}"));
            platform.say(&Said { user: MEMBER, ..said("/provider agent") });
        }
        storm.gateway.write("config.toml", &config);
        storm.gateway.run().await;
        storm
    }

    fn platforms(&self) -> Vec<Arc<dyn StandIn>> {
        let telegram = self.telegram.iter().map(|platform| platform.clone() as Arc<dyn StandIn>);
        let feishu = self.feishu.iter().map(|platform| platform.clone() as _);
        telegram
            .chain(feishu)
            .chain(self.dingtalk.iter().map(|platform| platform.clone() as _))
            .chain(self.others.clone())
            .collect()
    }

    fn tag(&mut self) -> String {
        self.tags += 1;
        format!("job-{}x", self.tags)
    }

    fn say(&mut self, channel: usize, user: i64) {
        let (tag, queued) = (self.tag(), if self.random.bool() { "/queue " } else { "" });
        let text = format!("{queued}{}{tag}", if user == ADMIN { "repeat " } else { "" });
        self.platforms()[channel].say(&Said { user, ..said(&text) });
        self.sent.entry((channel, user)).or_default().push(tag);
    }

    async fn traffic(&mut self) {
        for _ in 0..2 * CHANNELS {
            let (channel, user) = (self.random.usize(..CHANNELS), self.random.i64(ADMIN..=MEMBER));
            self.say(channel, user);
        }
        let tag = self.tag();
        let receipt = self.gateway.post(&format!("{WEB}/messages"), json!({"text": format!("repeat {tag}")})).await;
        self.sent_by_api.extend((receipt["verdict"] != "not_submitted").then_some(tag));
        // Part of the schedule: it decides how far the messages have got when the fault strikes.
        tokio::time::sleep(Duration::from_millis(self.random.u64(..120))).await;
    }

    /// WeCom has no acknowledgement, so a kill loses what has been read and not yet stored, as its page says.
    async fn wait_for_wecom(&self) {
        let wecom = &self.others[3];
        let answers = || wecom.bubbles().iter().filter(|bubble| bubble.in_group).count();
        let before = answers();
        wecom.say(&in_group(ADMIN, "/whoami"));
        crate::support::until("WeCom's messages are stored", || answers() > before).await;
    }

    async fn cause(&mut self, trouble: Trouble) {
        let channel = self.random.usize(..CHANNELS);
        match trouble {
            Trouble::Kill => {
                self.wait_for_wecom().await;
                (0..CHANNELS - 1).for_each(|channel| self.say(channel, ADMIN));
                tokio::time::sleep(Duration::from_millis(self.random.u64(..120))).await;
                self.gateway.kill().await;
                self.cuts += 1;
                self.gateway.run().await;
            }
            Trouble::FullDisk => {
                self.gateway.refuse_writes(true);
                (0..CHANNELS).for_each(|channel| self.say(channel, ADMIN));
                self.gateway.health_is("paused").await;
                (0..CHANNELS).for_each(|channel| self.say(channel, ADMIN));
                self.gateway.refuse_writes(false);
                self.gateway.health_is("ok").await;
            }
            Trouble::DeadSockets => self.platforms().iter().for_each(|platform| {
                let mut events = platform.sender().events();
                events.dead = events.connections;
            }),
            Trouble::Redelivery => {
                let platform = &self.platforms()[channel];
                let events = &mut *platform.sender().events();
                events.waiting.extend(events.all.iter().rev().take(10).cloned());
            }
            Trouble::Refusals => {
                for bot in &self.telegram {
                    let mut faults = vec![Fault::Refuse(502, "Bad Gateway"), Fault::Flood(1), Fault::Refuse(500, "")];
                    bot.api.fail(move |_, _| faults.pop());
                }
                self.feishu.iter().for_each(|feishu| feishu.records().faults.extend([0, 230_020]));
                self.others.iter().for_each(|platform| platform.sender().events().conditions.rate_limits += 1);
                self.feishu[channel % 2].records().token += 1;
                self.dingtalk[channel % 2].records().token += 1;
                self.dingtalk[channel % 2].records().webhooks_dead ^= true;
            }
            Trouble::Flood => {
                let user = self.random.i64(ADMIN..=MEMBER);
                (0..3 * QUEUE_LIMIT).for_each(|_| self.say(channel, user));
            }
            Trouble::SlowClients => {
                let request = self.gateway.request(Method::GET, "/", true).build().unwrap();
                let token = request.headers()["authorization"].to_str().unwrap();
                let unread = format!(
                    "GET /api/v1/conversations/{WEB}/events HTTP/1.1\r\nhost: {}\r\nauthorization: {token}\r\n\r\n",
                    request.url().authority()
                );
                let unfinished = ["POST /hooks/c1 HTTP/1.1\r\nhost: x\r\ncontent-length: 99\r\n\r\n{", "GET / HT"];
                for start in unfinished.into_iter().chain([&*unread]).cycle().take(30) {
                    let mut socket = TcpStream::connect(request.url().authority()).await.unwrap();
                    socket.write_all(start.as_bytes()).await.unwrap();
                    self.slow_clients.push(socket);
                }
            }
            Trouble::ChannelEdit => {
                let table = format!("[channels.c{channel}]\nsends_per_second = 999");
                let longer = format!("{table}.{} # ", self.tags);
                self.gateway.write("config.toml", &self.gateway.read("config.toml").replace(&table, &longer));
                self.gateway.reloaded().await;
            }
            Trouble::BrokenConfig => {
                let (config, refusals) =
                    (self.gateway.read("config.toml"), self.gateway.read("log").matches("was refused").count());
                self.gateway.write("config.toml", &format!("{config}[channels"));
                self.gateway.signal(Signal::HUP);
                self.traffic().await;
                self.gateway.logs("was refused", refusals + 1).await;
                self.gateway.write("config.toml", &config);
            }
            Trouble::DyingAgents => {
                let agents = self.gateway.processes().into_iter().filter(|(_, command)| command.starts_with("/bin/sh"));
                agents.for_each(|(pid, _)| _ = kill_process(pid, Signal::KILL));
            }
        }
    }

    /// Returns every conversation once nothing is left to receive, run or send.
    async fn calm(&self) -> Vec<Value> {
        for platform in self.platforms() {
            platform.sender().settled().await;
        }
        let mut views = Value::Null;
        let calm = eventually(async || {
            views = self.gateway.get("conversations").await["conversations"].take();
            let idle = views.items().iter().all(|view| view["turn"].is_null() && view["queue"] == json!([]));
            (idle && self.gateway.has_sent_all().await).then_some(())
        });
        calm.await.unwrap_or_else(|| panic!("never calm: {views:#}\n{}", self.gateway.read("log")));
        views.items().to_vec()
    }

    async fn transcript(&self, id: &str) -> Vec<Value> {
        let (mut entries, mut after) = (Vec::new(), json!(0));
        while !after.is_null() {
            let mut page = self.gateway.get(&format!("conversations/{id}/transcript?after={after}")).await;
            entries.extend_from_slice(page["entries"].items());
            after = page["next"].take();
        }
        entries
    }
}

/// What became of each of `tags`. It panics if one was lost in silence or ran twice.
fn account(tags: &[String], transcript: &[Value], asked_again: &mut usize, fates: &mut BTreeMap<&str, usize>) {
    let with = |role, text: &str| {
        let found = transcript.iter().filter(|entry| entry["role"] == role && entry["text"].text().contains(text));
        found.collect::<Vec<_>>()
    };
    let mut refusals = with("notice", "Not sent: the queue is full").len();
    let mut failed_starts =
        with("notice", "could not start").iter().filter(|notice| !notice["text"].text().contains("job-")).count();
    // An agent can also die once it is ready, while the prompt waits for a snapshot.
    let unprompted = |notice: &&&Value| with("user", "").iter().all(|run| run["turn"] != notice["turn"]);
    failed_starts += with("notice", "ended in mid-turn").iter().filter(unprompted).count();
    for tag in tags {
        let broke_off =
            |run: &Value| transcript.iter().any(|entry| entry["turn"] == run["turn"] && entry["ending"].is_string());
        let fate = match (&with("user", tag)[..], with("assistant", tag).len()) {
            ([_], 1) => "answered",
            ([run], 0) if broke_off(run) => "told that its turn broke off",
            ([], 0) if !with("notice", tag).is_empty() => "named in a notice",
            ([], 0) if refusals > 0 => {
                refusals -= 1;
                "refused"
            }
            ([], 0) if failed_starts > 0 => {
                failed_starts -= 1;
                "told that the agent could not start"
            }
            ([], 0) if *asked_again > 0 => {
                *asked_again -= 1;
                "asked to send it again"
            }
            (runs, answers) => panic!("{tag} has {} runs and {answers} answers in {:#}", runs.len(), json!(transcript)),
        };
        *fates.entry(fate).or_default() += 1;
    }
    assert_eq!(refusals, 0, "a message was refused, and ran");
}

#[tokio::test(flavor = "multi_thread")]
async fn every_message_is_answered_or_its_sender_told() {
    let setting = |name, default| std::env::var(name).map_or(default, |value| value.parse().unwrap());
    let mut storm = Storm::start(setting("CHAOS_SEED", 1)).await;
    for _ in 0..setting("CHAOS_ROUNDS", 2) {
        let mut troubles = TROUBLES;
        storm.random.shuffle(&mut troubles);
        for trouble in troubles {
            storm.traffic().await;
            storm.cause(trouble).await;
        }
        storm.calm().await;
    }

    let (views, mut fates, mut repeats) = (storm.calm().await, BTreeMap::new(), 0);
    for (channel, platform) in storm.platforms().iter().enumerate() {
        let letters = |text: &str| text.chars().filter(|c| c.is_alphanumeric()).collect::<String>();
        let (shown, mut due): (Vec<_>, _) =
            (platform.bubbles().iter().map(|bubble| letters(&bubble.text)).collect(), BTreeMap::new());
        let mut asked_again = shown.iter().filter(|shown| shown.contains("senditagainlater")).count();
        for user in [ADMIN, MEMBER] {
            let ours = |view: &&Value| {
                view["id"].text().starts_with(&format!("c{channel}:")) && view["id"].text().contains(&user.to_string())
            };
            let view = views.iter().find(ours).unwrap();
            assert!(view["session"]["id"] == 1 && view["undelivered"] == 0, "{view:#}");
            let transcript = storm.transcript(&view["id"].text().replace('%', "%25").replace('/', "%2F")).await;
            account(&storm.sent[&(channel, user)], &transcript, &mut asked_again, &mut fates);
            for entry in transcript.iter().filter(|entry| entry["role"] == "assistant" || entry["role"] == "notice") {
                *due.entry(letters(entry["text"].text())).or_insert(0) += 1;
            }
        }
        for (text, times) in due {
            let found = shown.iter().filter(|shown| shown.starts_with(&text)).count();
            assert!(found >= times, "c{channel} shows {text:?} {found} times, not {times}");
            repeats += found - times;
        }
    }
    account(&storm.sent_by_api, &storm.transcript(WEB).await, &mut 0, &mut fates);

    let jobs = storm.gateway.read("work/jobs");
    assert!(storm.sent.values().flatten().all(|tag| jobs.matches(tag).count() <= 1), "an agent did a job twice");
    // Feishu, Discord and Matrix have idempotency keys. In each other chat, the one send in flight may repeat.
    assert!(repeats <= 12 * storm.cuts, "{repeats} repeats in {} cuts", storm.cuts);
    assert!(fates["answered"] > storm.tags / 2 && !storm.gateway.read("log").contains("panicked"));
    println!("{} messages, {} stops, {repeats} sends repeated: {fates:?}", storm.tags, storm.cuts);
}
