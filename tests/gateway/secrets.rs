//! Every kind of secret is planted, every kind of failure provoked, and all that leaves the gateway searched.

use reqwest::Method;
use serde_json::json;

use crate::support::telegram::{Fault, TOKEN};
use crate::support::{ADMIN, Gateway, Setup, serve};

const MARK: &str = "PLANTED";

#[tokio::test]
async fn no_secret_reaches_a_log_a_chat_the_page_or_an_agent() {
    // It refuses everything, and repeats the whole request as its reason.
    let parrot = serve(axum::Router::new().fallback(
        async |uri: axum::http::Uri, headers: axum::http::HeaderMap, body: axum::body::Bytes| {
            let why = format!("{uri} {:?} {}", headers.get("authorization"), String::from_utf8_lossy(&body));
            (
                axum::http::StatusCode::BAD_REQUEST,
                axum::Json(json!({"code": 1, "msg": why, "message": why, "description": why})),
            )
        },
    ))
    .await;
    let tables = format!(
        "[log]\nlevel = 'debug'\nmessage_text = true\n[transcription]\nbase_url = '{parrot}'\napi_key = 'PLANTED-voice'\n\
         [providers.model]\nkind = 'openai'\nmodel = 'm'\nbase_url = '{parrot}/v1?key=PLANTED-query'\napi_key = '${{MODEL_KEY}}'\n\
         [providers.broken]\nkind = 'claude'\ncommand = ['sh', '-c', 'echo $OWN_KEY >&2; exit 1']\nenv.OWN_KEY = 'PLANTED-agent'\n\
         [channels.feishu]\napp_id = 'a'\napp_secret = '${{IN_DOTENV}}'\nencrypt_key = 'PLANTED-encrypt'\napi_url = '{parrot}'\n\
         [channels.dingtalk]\nclient_id = 'a'\nclient_secret = 'PLANTED-dingtalk'\napi_url = '{parrot}'\n\
         [channels.refused]\nkind = 'telegram'\ntoken = '1:PLANTED-token'\napi_url = '{parrot}'\n\
         [channels.cut_off]\nkind = 'telegram'\ntoken = '2:PLANTED-token'\napi_url = '{parrot}'\nproxy = 'http://me:PLANTED-proxy@127.0.0.1:1'"
    );
    let env = [("MODEL_KEY", "PLANTED-model"), ("API", "PLANTED-api"), ("THREADLINE_LOG", "trace,sled=error")];
    let setup = Setup { env: env.map(|(name, value)| (name.into(), value.into())).into(), ..Setup::unruly() };
    let mut gateway = Gateway::prepare(setup.with(&tables)).await;
    gateway.write(".env", "IN_DOTENV=PLANTED-dotenv");
    let config = gateway.read("config.toml").replace("[server]", "[server]\napi_token = '${API}'");
    gateway.write("config.toml", &config);
    gateway.run().await;

    let mut chat = gateway.chat(ADMIN);
    chat.ask("env", "env: ").await;
    chat.ask("my key is PLANTED-voice", "fresh in").await;
    chat.ask("die", "ended in mid-turn").await;
    chat.ask("/get ../.env", "no file").await;
    gateway.write("work/copy.txt", &config);
    chat.ask("/get copy.txt", "never sent").await;
    gateway.telegram.records().files.insert("v".into(), b"audio".into());
    chat.send(json!({"voice": {"file_id": "v"}}));
    chat.sees("could not be read").await;
    chat.ask("/provider broken", "New session").await;
    chat.ask("hi", "could not start").await;
    chat.ask("/provider model", "Saved").await;
    chat.ask("hi", "The model failed").await;
    for (old, new) in [
        ("'PLANTED-dingtalk'", "PLANTED-unquoted"),
        ("'PLANTED-dingtalk'", "'PLANTED-unclosed"),
        ("1:PLANTED", "1: PLANTED"),
    ] {
        gateway.write("config.toml", &config.replace(old, new));
        chat.sees("was refused").await;
    }
    gateway.write("config.toml", &config.replace("PLANTED-encrypt", "PLANTED-rotated"));
    gateway.reloaded().await;
    gateway.telegram.fail(|method, _| (method == "sendMessage").then_some(Fault::Refuse(403, TOKEN)));
    chat.say("/status");
    gateway.logs("is set aside", 1).await;
    ["feishu", "dingtalk", "refused", "cut_off"]
        .iter()
        .for_each(|name| assert!(gateway.read("log").contains(&format!("channel {name}: "))));

    let mut seen = vec![chat.texts().join("\n")];
    for route in ["/", "/healthz", "/metrics"].map(String::from).into_iter().chain(
        [
            "channels",
            "agents",
            "gateway",
            "config",
            "undelivered",
            "audit",
            "backup",
            "conversations",
            "conversations/telegram:1001/transcript",
        ]
        .map(|route| format!("/api/v1/{route}")),
    ) {
        seen.push(
            gateway
                .request(Method::GET, &route, true)
                .send()
                .await
                .unwrap()
                .error_for_status()
                .unwrap()
                .text()
                .await
                .unwrap(),
        );
    }
    for command in [&["check", "--diff"][..], &["doctor"], &["service", "show"], &["open"]] {
        let (_, output, error) = gateway.cli(command, "").await;
        seen.push(output + &error);
    }
    seen.push(gateway.read("log"));
    let leaks: Vec<_> = seen
        .iter()
        .flat_map(|text| text.lines())
        .filter(|line| line.contains(MARK) || line.contains(TOKEN))
        .take(5)
        .collect();
    assert!(leaks.is_empty(), "{leaks:#?}");
}
