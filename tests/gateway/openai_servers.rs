//! What OpenAI-compatible servers really send.

use serde_json::{Value, json};

use crate::support::{ADMIN, Gateway, Setup, has_all};

const CHAT: &str = "telegram:1001";

fn delta(delta: Value) -> Value {
    json!({"choices": [{"delta": delta, "finish_reason": ""}]})
}

fn words(content: impl Into<Value>) -> Value {
    delta(json!({"content": content.into()}))
}

fn finish(reason: &str) -> Value {
    json!({"choices": [{"delta": {}, "finish_reason": reason}]})
}

fn done() -> Value {
    "data: [DONE]".into()
}

/// What the chat shows for one turn.
async fn turn(gateway: &Gateway, text: &str) -> Vec<String> {
    let before = gateway.chat(ADMIN).texts().len();
    gateway.post(&format!("{CHAT}/messages"), json!({"text": text})).await;
    gateway.idle(CHAT).await;
    crate::support::eventually(async || gateway.has_sent_all().await.then_some(())).await.unwrap();
    gateway.chat(ADMIN).texts().split_off(before)
}

async fn warm(setup: Setup) -> Gateway {
    let gateway = Gateway::start(setup).await;
    gateway.chat(ADMIN).ask("say seven", "seven").await;
    gateway.idle(CHAT).await;
    gateway
}

#[tokio::test]
async fn the_answer_has_all_of_its_words_and_no_reasoning() {
    let gateway = warm(Setup::default()).await;
    let parts = json!([{"type": "thinking", "thinking": [{"type": "text", "text": "hm"}]}, {"type": "text", "text": "Do not "}]);
    for (events, answer) in [
        (vec![words("<th"), words("ink>hm</thi"), words("nk>\n\nYes.")], "Yes."),
        (vec![words("Put it in <think>x</think> tags.")], "Put it in <think>x</think> tags."),
        (vec![words("Okay, so.\n</think>\n\n4")], "4"),
        (vec![words("<think> opens it.")], "<think> opens it."),
        (vec![words(parts), words("delete the folder")], "Do not delete the folder"),
        (vec![delta(json!({"refusal": "I cannot."}))], "I cannot."),
    ] {
        gateway.model.streams(events.into_iter().chain([done()]));
        assert_eq!(turn(&gateway, "go").await, [answer]);
    }
}

#[tokio::test]
async fn only_a_good_ending_is_shown_as_whole() {
    let gateway = warm(Setup::default()).await;
    let error = json!({"message": "overloaded"});
    let reasons = ["length", "max_tokens", "abort", "content_filter", "error", "insufficient_system_resource", "new"];
    let errors = [
        format!("event: error\ndata: {error}").into(),
        "event: error\ndata: overloaded".into(),
        format!("error: {error}").into(),
        json!({"choices": [{"delta": {}, "error": error, "finish_reason": "stop"}]}),
        json!([{"error": error}]),
        json!({"object": "error", "message": "overloaded"}),
        json!({"base_resp": {"status_code": 1000, "status_msg": "overloaded"}}),
        "drop".into(),
    ];
    for ending in reasons.map(finish).into_iter().chain(errors) {
        gateway.model.streams([words("Delete everything except"), ending.clone(), finish("stop"), done()]);
        let shown = turn(&gateway, "go").await;
        assert!(shown.last().unwrap().starts_with('⚠'), "{ending}: {shown:?}");
    }
    gateway.model.streams([words("Once upon"), finish("length")]);
    turn(&gateway, "write an essay").await;
    turn(&gateway, "/continue").await;
    has_all(&gateway.model.requests().pop().unwrap().to_string(), &["> write an essay"]);
    for ending in [vec![done()], vec![finish("STOP")], vec![finish("eos"), done()], vec![finish("stop"), "drop".into()]]
    {
        gateway.model.streams([words("Whole.")].into_iter().chain(ending));
        assert_eq!(turn(&gateway, "go").await, ["Whole."]);
    }
}

#[tokio::test]
async fn a_servers_own_fields_go_back_with_its_message_also_after_a_restart() {
    let mut gateway =
        warm(Setup::default().provider_key("delegate_to = ['worker']").with("[providers.worker]\nkind = 'echo'")).await;
    let signed = json!({"google": {"thought_signature": "c2ln"}});
    let call = |index: u8| json!({"index": index, "id": format!("id{index}"), "function": {"name": "list_tasks", "arguments": "{}"}});
    let detail = |text| json!([{"type": "reasoning.text", "index": 0, "text": text}]);
    let mut first = call(0);
    first["extra_content"] = signed.clone();
    gateway.model.streams([
        delta(json!({"reasoning_content": "Let me ", "reasoning_details": detail("a"), "name": "bot"})),
        delta(json!({"reasoning_content": "look.", "reasoning_details": detail("b"), "name": "bot"})),
        delta(json!({"tool_calls": [first, call(1)]})),
        finish("tool_calls"),
    ]);
    gateway.model.streams([delta(json!({"reasoning_content": "So."})), words("None."), done()]);
    assert_eq!(turn(&gateway, "go").await, ["None."]);
    gateway.crash().await;
    turn(&gateway, "say more").await;
    let request = gateway.model.requests().pop().unwrap();
    let [.., asked, first_result, _, answer, _] = &request["messages"].as_array().unwrap()[..] else {
        panic!("{request}")
    };
    assert_eq!(
        json!([
            asked["reasoning_content"],
            asked["reasoning_details"],
            asked["name"],
            asked["tool_calls"][0]["extra_content"]
        ]),
        json!(["Let me look.", detail("ab"), "bot", signed])
    );
    assert_eq!(
        json!([first_result["tool_call_id"], asked["tool_calls"][1]["id"], answer["reasoning_content"]]),
        json!(["id0", "id1", "So."])
    );

    gateway.model.refuses(400, json!({"error": {"message": "property 'reasoning_content' is unsupported"}}));
    assert_eq!(turn(&gateway, "say anyway").await, ["anyway"]);
    assert!(!gateway.model.requests().pop().unwrap().to_string().contains("reasoning_content"));

    // A call that has been made stays through a refusal, and no person's message follows its result directly.
    gateway.model.streams([delta(json!({"tool_calls": [call(7)]})), finish("tool_calls")]);
    gateway.model.refuses(400, json!({"error": {"message": "Content Exists Risk"}}));
    turn(&gateway, "go").await;
    turn(&gateway, "say after").await;
    let request = gateway.model.requests().pop().unwrap();
    let [.., result, filler, _] = &request["messages"].as_array().unwrap()[..] else { panic!("{request}") };
    assert_eq!(json!([result["tool_call_id"], filler["role"]]), json!(["id7", "assistant"]));
}

#[tokio::test]
async fn a_refused_input_leaves_the_history_and_the_rest_stays() {
    let mut gateway = warm(Setup::default()).await;
    for (status, error, by_filter) in [
        (400, json!({"message": "Content Exists Risk"}), true),
        (
            400,
            json!({"code": "data_inspection_failed", "message": "Input data may contain inappropriate content."}),
            true,
        ),
        (400, json!({"code": "1301", "message": "系统检测到输入或生成内容可能包含不安全或敏感内容"}), true),
        (403, json!({"message": "Your input was flagged by moderation"}), true),
        (400, json!({"message": "No."}), false),
    ] {
        gateway.model.refuses(status, json!({"error": error}));
        let shown = turn(&gateway, "the-poison").await.concat();
        assert!(shown.contains("has left the history") && shown.contains("/retry") != by_filter, "{shown}");
        gateway.crash().await;
        let recalled = turn(&gateway, "recall").await.concat();
        assert!(recalled.contains("say seven") && !recalled.contains("the-poison"), "{recalled}");
    }
    gateway.edit("model-a", "model-b").await;
    turn(&gateway, "say drifted").await;
    turn(&gateway, "/carry").await;
    let recalled = turn(&gateway, "recall").await.concat();
    assert!(recalled.contains("Recap") && !recalled.contains("the-poison"), "{recalled}");
}

#[tokio::test]
async fn an_overflow_is_known_however_it_is_put() {
    let gateway = warm(Setup::default()).await;
    let messages = [
        "Your request is over the model token limit: 8192",
        "The input token count (1196265) exceeds the maximum number of tokens allowed (1048575)",
        "This model's maximum prompt length is 131072 but the request contains 537812 tokens",
        "Please reduce the length of the messages or completion",
        "Range of input length should be [1, 30720]",
        "`inputs` tokens + `max_new_tokens` must be <= 4096",
        "Prompt 超长",
    ];
    let others = [
        json!({"error": {"message": "Bad request", "code": "context_length_exceeded"}}),
        json!([{"error": {"message": "prompt is too long"}}]),
        json!({"error": {"message": "Provider returned error", "metadata": {"raw": "too many tokens"}}}),
    ];
    for body in messages.map(|message| json!({"error": {"message": message}})).into_iter().chain(others) {
        turn(&gateway, &"filler ".repeat(200)).await;
        gateway.model.refuses(400, body.clone());
        assert!(turn(&gateway, "say fits").await.contains(&"fits".into()), "{body}");
    }
    gateway.model.refuses(429, json!({"error": {"message": "Rate limit exceeded: too many tokens per minute"}}));
    assert_eq!(turn(&gateway, "say later").await, ["later"]);
}

#[tokio::test]
async fn a_spent_limit_holds_the_queue_and_is_said_once() {
    let gateway = warm(Setup::default()).await;
    let mut chat = gateway.chat(ADMIN);
    chat.say("wait");
    gateway.model.asked(2).await;
    chat.ask("say steered", "Steered").await;
    chat.ask("/queue say queued", "Queued").await;
    gateway
        .model
        .refuses(429, json!({"error": {"message": "You exceeded your current quota", "code": "insufficient_quota"}}));
    gateway.model.release();
    let notice = chat.sees("run out of credit").await;
    has_all(&notice.text, &["held in the queue: 2"]);
    assert_eq!(gateway.model.requests().len(), 2);
    chat.ask("/queue run", "steered").await;
    chat.sees("queued").await;
    gateway.model.refuses(402, json!({"error": {"message": "Insufficient Balance"}}));
    chat.ask("go", "run out of credit").await;
}

#[tokio::test]
async fn a_text_file_is_read_by_its_bom_or_its_sender_is_told() {
    let gateway = warm(Setup::default()).await;
    let mut chat = gateway.chat(ADMIN);
    let utf16: Vec<u8> = "\u{feff}名称\t数量\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (name, bytes) in [("wide.txt", utf16), ("gbk.csv", vec![0xc3, 0xfb, 0xb3, 0xc6])] {
        gateway.telegram.records().files.insert(name.into(), bytes);
        chat.send(json!({"document": {"file_id": name, "file_name": name}, "caption": "say got-it"}));
        chat.sees("got-it").await;
    }
    has_all(&chat.recall().await, &["名称\t数量"]);
    assert_eq!((chat.count("cannot read gbk.csv. If it is text, save it as UTF-8"), chat.count("⚠️")), (1, 1));
}

#[tokio::test]
async fn doctor_warns_that_ollama_cuts_in_silence() {
    let listing = axum::Json(json!({"data": [{"id": "model-a", "owned_by": "library"}]}));
    let ollama = crate::support::serve(axum::Router::new().route("/v1/models", axum::routing::get(listing))).await;
    let table = format!("[providers.local]\nkind = 'openai'\nmodel = 'model-a'\nbase_url = '{ollama}/v1'");
    let findings = Gateway::prepare(Setup::default().with(&table)).await.ok(&["doctor"]).await;
    assert_eq!(findings.matches("OLLAMA_CONTEXT_LENGTH=32000").count(), 1, "{findings}");
}
