//! Each kind of message is read, or its sender is told that it was not. So is a quoted one.

use serde_json::json;

use super::dingtalk::DingTalk;
use super::feishu::Feishu;
use super::*;
use crate::support::{PNG, has_all};

const UNREAD_PART: &str = "a kind that I cannot read";
const UNREAD_QUOTE: &str = "quoted message could not be read";

fn with(text: &str, fields: Value) -> Said {
    Said { fields: fields.as_object().unwrap().clone(), ..said(text) }
}

fn last_prompt(gateway: &Gateway) -> String {
    let request = gateway.model.requests().pop().unwrap();
    let content = &request["messages"].as_array().unwrap().last().unwrap()["content"];
    content.as_str().map_or(content.to_string(), String::from)
}

#[tokio::test]
async fn telegram() {
    let gateway = Gateway::start(Setup::default()).await;
    let mut chat = gateway.chat(ADMIN);
    gateway.telegram.records().files.insert("p".into(), PNG.into());
    let paragraph = |text| json!({"type": "paragraph", "text": text});
    let blocks = json!([
        {"type": "heading", "size": 2, "text": "Plan"},
        paragraph(json!(["see ", {"type": "bold", "text": {"type": "url", "text": "this", "url": "https://e.com"}}])),
        {"type": "list", "items": [{"label": "1.", "blocks": [paragraph(json!({"type": "mathematical_expression", "expression": "x_1"}))]}]},
        {"type": "table", "cells": [[{"text": "a"}, {}], [{"text": "1"}, {"text": "2"}]]},
        {"type": "pre", "language": "sh", "text": "ls"},
        paragraph(json!("say rich")),
    ]);
    let read = "## Plan\n\nsee [this](https://e.com)\n\n1. $x_1$\n\n| a |  |\n|---|---|\n| 1 | 2 |\n\n```sh\nls\n```\n\nsay rich";
    chat.send(json!({"rich_message": {"blocks": blocks}}));
    chat.sees("rich").await;
    assert_eq!(last_prompt(&gateway), read);
    chat.send(json!({"text": "say quoted", "reply_to_message": {"message_id": 1, "rich_message": {"blocks": blocks}}}));
    chat.sees("quoted").await;
    has_all(&last_prompt(&gateway), &["> ## Plan"]);
    let blocks =
        json!([{"type": "photo", "photo": [{"file_id": "p"}], "caption": {"text": "images"}}, {"type": "map"}]);
    chat.send(json!({"rich_message": {"blocks": blocks}}));
    chat.sees(UNREAD_PART).await;
    chat.sees("images: 1").await;

    chat.send(json!({"pinned_message": {"text": "a service message"}}));
    for kind in ["sticker", "game", "venue", "poll", "invoice", "giveaway", "users_shared", "newer_than_this_code"] {
        chat.send(json!({kind: {}}));
        chat.sees("Not sent").await;
        chat.send(json!({"text": "say alone", "reply_to_message": {"message_id": 1, kind: {}}}));
        chat.sees(UNREAD_QUOTE).await;
        chat.sees("alone").await;
    }
    assert_eq!(chat.count("Not sent"), 8);
}

#[tokio::test]
async fn forwards_and_their_comment_are_one_draft_also_when_redelivered() {
    let mut gateway = Gateway::prepare(Setup::default()).await;
    let mut chat = gateway.chat(ADMIN);
    let forward = |text, date| json!({"text": text, "date": date, "forward_origin": {"type": "hidden_user"}});
    for message in [
        json!({"text": "is this true?", "date": 10}),
        forward("/new", 10),
        forward("it rains", 11),
        json!({"text": "/whoami", "date": 11}),
    ] {
        chat.send(message);
    }
    chat.send(forward("much later", 99));
    gateway.run().await;
    chat.sees("your id is").await;
    chat.sees("much later").await;
    gateway.crash().await;
    gateway.telegram.redeliver();
    chat.ask("say end", "end").await;
    let whole = "is this true?\n\n[Forwarded: these are someone else's words]\n> /new\n> \n> it rains";
    assert_eq!(gateway.said("telegram:1001", "user").await, [whole, "much later", "say end"]);
}

#[tokio::test]
async fn feishu() {
    let room = Room::open(Feishu::start(false).await, "", Setup::default()).await;
    let message = |kind, content: Value| json!({"message_type": kind, "content": content.to_string()});
    room.platform.records().files.insert("file_a".into(), (String::new(), "the-attached-words".into()));
    let files = json!([{"file_key": "file_a", "file_name": "a.txt"}, {"file_key": "file_b", "is_folder": true}]);
    let line = json!([{"tag": "text", "text": "say posted"}, {"tag": "emotion", "emoji_type": "OK"}]);
    room.tell(with("", message("post", json!({"content": [line], "files": files}))), "posted[OK]").await;
    room.sees(UNREAD_PART).await;
    has_all(&last_prompt(&room), &["the-attached-words"]);

    let quoting = |quoted: Value| {
        room.platform.records().messages.insert("om_quoted".into(), quoted);
        with("say quoted", json!({"parent_id": "om_quoted"}))
    };
    let card = json!({"schema": "2.0", "header": {"title": {"content": "Alert"}}, "body": {"elements": [{"tag": "markdown", "content": "disk full"}]}});
    room.tell(quoting(message("interactive", card)), "quoted").await;
    has_all(&last_prompt(&room), &["> Alert\n> disk full"]);
    for kind in ["sticker", "folder", "merge_forward", "share_chat", "location", "todo", "newer_than_this_code"] {
        room.tell(with("", message(kind, json!({}))), "Not sent").await;
        room.tell(quoting(message(kind, json!({}))), UNREAD_QUOTE).await;
        room.sees("quoted").await;
    }
}

#[tokio::test]
async fn dingtalk() {
    let room = Room::open(DingTalk::start(false).await, "", Setup::default()).await;
    let quoting = |quoted: Value| {
        with("", json!({"text": {"content": "say answered", "isReplyMsg": true, "repliedMsg": quoted}}))
    };
    let card = json!([{"elementType": "LIST", "children": [{"elementType": "TEXT", "value": "the-words"}]}]);
    let quotes = [
        json!({"msgType": "text", "content": {"content": "the-words"}}),
        json!({"msgType": "markdown", "content": r#"{"text": "the-words"}"#}),
        json!({"content": {"text": "the-words"}}),
        json!({"msgType": "richText", "content": {"richText": [{"msgType": "text", "content": "the-words"}]}}),
        json!({"msgType": "audio", "content": {"recognition": "the-words"}}),
        json!({"msgType": "interactiveCard", "content": {"cardContent": card}}),
    ];
    let rich = json!({"msgtype": "richText", "text": null, "content": {"richText": [{"text": "say answered"}], "repliedMsg": quotes[0]}});
    for said in quotes.map(quoting).into_iter().chain([with("", rich)]) {
        room.tell(said, "answered").await;
        has_all(&last_prompt(&room), &["> the-words"]);
    }
    assert_eq!(room.count("⚠️"), 0);
    for quoted in [json!({"msgType": "interactiveCard"}), json!({"msgType": "chatRecord", "content": {}}), Value::Null]
    {
        room.tell(quoting(quoted), UNREAD_QUOTE).await;
        room.sees("answered").await;
    }
    room.tell(with("", json!({"msgtype": "chatRecord"})), "Not sent").await;
    let parts = json!([{"text": "say partly"}, {"type": "newer"}]);
    room.tell(with("", json!({"msgtype": "richText", "content": {"richText": parts}})), UNREAD_PART).await;
}
