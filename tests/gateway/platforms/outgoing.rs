//! Answers that a platform would change or refuse, and Telegram's newer forms.

use serde_json::json;

use super::dingtalk::DingTalk;
use super::feishu::Feishu;
use super::telegram::Bot;
use super::*;
use crate::support::telegram::Fault;
use crate::support::{MEMBER, has_all, until};

fn answers(gateway: &Gateway, text: &str) {
    gateway.model.streams([json!({"choices": [{"delta": {"content": text}, "finish_reason": "stop"}]})]);
}

#[tokio::test]
async fn latex_arrives_as_typed_and_prices_stay_prose() {
    let formulas = [
        r"$\{a\}_{n} \, + \{b\}_{m}$",
        r"\(x_1 * y_2 * \_\)",
        r"$$\frac{a}{b} \\ c$$",
        r"\[a_1 \; b_2\]",
        r"$ \{a\}_{n} \, \{b\}_{m} $",
        "So: $$\na \\\\\n=\n$$",
        "\\begin{align}\n\\{b\\} \\\\\n\\end{align}",
        "\\[\na\n=\n- b \\\\\n\\]",
    ];
    for platform in
        [Bot::start(false).await as Arc<dyn StandIn>, Feishu::start(false).await, DingTalk::start(false).await]
    {
        let room = Room::open(platform, "", Setup::default()).await;
        answers(&room, &format!("It costs $5 and $10.\n\n{}", formulas.join("\n\n")));
        has_all(
            &room.ask("go", "It costs $5 and $10.").await.text.replace('\u{200b}', "").replace("  \n", "\n"),
            &formulas,
        );
    }
    has_all(&threadline_channels::to_html(&formulas.join("\n\n")).replace("<br />", ""), &formulas);
    for (markdown, html) in [
        ("$5 **and** $10", "<strong>and</strong>"),
        ("$5. Set `$HOME` and `a_b`", "<code>$HOME</code> and <code>a_b</code>"),
        ("```\n$a_1$\n```\n\n    $b_1$", "$a_1$\n</code></pre>\n<pre><code>$b_1$"),
        ("|a|b|\n|-|-|\n|$P(A|B) \\|x\\|$|kept|", "<td>$P(A|B) \\|x\\|$</td>\n<td>kept"),
        ("|a|b|\n|-|-|\n| `ps | wc` | kept |", "<code>ps | wc</code></td>\n<td>kept"),
    ] {
        has_all(&threadline_channels::to_html(markdown), &[html]);
    }
}

#[tokio::test]
async fn what_feishus_audit_refuses_comes_another_way() {
    let room = Room::open(Feishu::start(false).await, "", Setup::default()).await;
    room.ask("say Author: `a@example.com`, b@example.com, @scope", "a[at]example.com`, b[at]example.com, @scope").await;
    room.ask("say call 13800138000", "the whole of it is in the file").await;
    assert_eq!(room.find("a file", |bubble| bubble.file.is_some()).await.file.unwrap(), b"call 13800138000");
    assert_eq!(room.get("undelivered").await["undelivered"], json!([]));
}

fn failing(words: &'static str, fault: fn() -> Fault) -> impl FnMut(&str, &Value) -> Option<Fault> {
    move |method, params| (method == "sendMessage" && params["text"].as_str().unwrap().contains(words)).then(fault)
}

#[tokio::test]
async fn a_resend_has_only_the_parts_that_had_not_arrived() {
    let gateway = Gateway::start(Setup::default()).await;
    let mut chat = gateway.chat(ADMIN);
    gateway.telegram.fail(failing("line60-", || Fault::Refuse(403, "Forbidden")));
    chat.ask("lines 120", "could not be delivered").await;
    gateway.view("telegram:1001", |view| view["undelivered"] == 1).await;
    gateway.telegram.mend();
    let number = gateway.get("undelivered").await["undelivered"][0]["number"].clone();
    gateway.post(&format!("telegram:1001/undelivered/{number}/retry"), json!({})).await;
    chat.sees("line60-").await;
    chat.ask("say end", "end").await;
    assert_eq!(["line0-", "line60-", "line119-"].map(|line| chat.count(line)), [1; 3]);
}

#[tokio::test]
async fn a_send_that_is_always_in_doubt_is_set_aside_but_an_outage_loses_nothing() {
    let gateway = Gateway::start(Setup::default()).await;
    let mut chat = gateway.chat(ADMIN);
    gateway.telegram.fail(failing("cursed", || Fault::Refuse(502, "Bad Gateway")));
    chat.ask("say cursed", "may not have been delivered").await;
    gateway.view("telegram:1001", |view| view["undelivered"] == 1).await;
    assert_eq!(gateway.telegram.calls("sendMessage").len(), 6 + 1 + 1);

    gateway.telegram.fail(failing("", || Fault::Refuse(502, "Bad Gateway")));
    chat.say("say patient");
    until("the notice has failed too", || gateway.telegram.calls("sendMessage").len() >= 8 + 7).await;
    gateway.telegram.mend();
    chat.sees("patient").await;
    assert_eq!((gateway.idle("telegram:1001").await["undelivered"].clone(), chat.texts().len()), (json!(1), 2));
}

#[tokio::test]
async fn telegrams_rich_messages_and_drafts_are_settings_that_fall_back() {
    let room = Room::open(Bot::start(false).await, "drafts = true\nrich_messages = true", Setup::default()).await;
    let (api, table) = (&room.platform.api, "# Title <img src=x>\n\n|a|b|\n|-|-|\n|**1**|2|\n\nend");
    answers(&room, table);
    room.ask("go", "Title").await;
    let html = "<h1><b>Title &lt;img src=x&gt;</b></h1><table bordered><tr><th>a</th><th>b</th></tr><tr><td><b>1</b></td><td>2</td></tr></table><p>end</p>";
    assert_eq!(api.calls("sendRichMessage")[0]["rich_message"], json!({"html": html, "skip_entity_detection": true}));
    room.platform.say(&said("slow 60"));
    until("a draft that grows", || api.calls("sendMessageDraft").len() >= 2).await;
    let drafts = api.calls("sendMessageDraft");
    assert!(drafts[0]["draft_id"] == drafts[1]["draft_id"] && drafts[1]["text"].to_string().contains("tick"));
    room.platform.push("stopped_message_generation", json!({"chat": {"id": ADMIN}, "draft_id": drafts[0]["draft_id"]}));
    room.sees("Stopped").await;
    assert_eq!(api.calls("sendMessage").len(), 1);

    api.fail(|method, _| {
        ["sendRichMessage", "sendMessageDraft"].contains(&method).then_some(Fault::Refuse(404, "Not Found"))
    });
    answers(&room, table);
    room.ask("go", "1 │ 2").await;
    room.platform.say(&Said { user: MEMBER, ..said("slow 60") });
    room.find("a live message", Bubble::is_live).await;
}

#[tokio::test]
async fn init_creates_a_feishu_app_from_a_qr_code() {
    let (feishu, gateway) = (Feishu::start(false).await, Gateway::prepare(Setup::default()).await);
    let init = [
        "--config",
        "new/config.toml",
        "init",
        "--yes",
        "--provider",
        "echo",
        "--qr",
        "--api-url",
        feishu.url.get().unwrap(),
    ];
    has_all(&gateway.ok(&init).await, &["█", "user_code=A&from=sdk", "&addons=H4sI"]);
    has_all(&gateway.read("new/config.toml"), &[feishu::APP[0], "admins = [\"ou_1001\"]"]);
    has_all(&gateway.read("new/.env"), &[feishu::APP[1]]);
}
