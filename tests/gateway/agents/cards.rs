//! An approval shows what will really happen.

use serde_json::json;

use super::{Agent, Stage, on_agents};
use crate::support::{ADMIN, has_all};

on_agents!([an_overwrite_shows_what_is_lost, a_long_command_can_be_read_to_its_end]
    on claude: Claude, codex: Codex, gemini: Gemini, opencode: OpenCode, qwen: Qwen);

async fn an_overwrite_shows_what_is_lost(agent: Agent) {
    let stage = Stage::start(agent).await;
    let (mut chat, file) = (stage.chat(ADMIN), stage.work("notes.txt"));
    let card = chat.ask(&stage.write_file(&file, "first-words"), "Edit this file?").await;
    has_all(&card.text, &["creates a new file", "+first-words"]);
    chat.ask("/approve", "result:").await;
    let card = chat.ask(&stage.write_file(&file, "second-words"), "Edit this file?").await;
    has_all(&card.text, &["-first-words", "+second-words"]);
    assert!(
        !card.text.contains("new file") && (agent.speaks_acp() || card.text.contains("overwrites an existing file"))
    );
}

async fn a_long_command_can_be_read_to_its_end(agent: Agent) {
    let stage = Stage::start(agent).await;
    let mut chat = stage.chat(ADMIN);
    let command = format!("touch{} && rm -r precious", " some-name".repeat(2000));
    stage.post("telegram:1001/messages", json!({"text": format!("run {command}")})).await;
    let card = chat.sees("the request above?").await;
    let file = chat.find("the whole request", |shown| shown.file.is_some()).await.file.unwrap();
    assert!(String::from_utf8(file).unwrap().contains(&command) && card.text.contains("rm -r precious"), "{card:?}");
}

#[tokio::test]
#[ignore = "needs the pinned agents: run tests/run-real"]
async fn replacing_all_says_in_how_many_places() {
    let stage = Stage::start(Agent::Claude).await;
    let mut chat = stage.chat(ADMIN);
    stage.write("work/a.txt", "above\nold\nbetween\nold old\nbelow\n");
    let edit = json!({"file_path": stage.work("a.txt"), "old_string": "old", "new_string": "new", "replace_all": true});
    let card = chat.ask(&format!("tool Edit {edit}"), "Edit this file?").await;
    has_all(&card.text, &["changes 3 places", " above\n-old\n+new\n between\n-old old\n+new new\n below"]);
}
