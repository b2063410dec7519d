//! Every kind of message in the pinned programs' own schemas is handled, or ignored on purpose.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use threadline_channels::Loose;

use super::{acp, claude, codex};

fn installed(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join(path)
}

fn json_in(file: &Path) -> Value {
    serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap()
}

/// Checks that the enum knows each of `kinds`, of which there must be some.
macro_rules! knows_all {
    ($type:ty, $kinds:expr) => {{
        type Kinds = $type;
        let kinds: Vec<String> = $kinds;
        let unknown: Vec<_> =
            kinds.iter().filter(|kind| matches!(Kinds::read(kind, json!({})), Kinds::Unknown(_))).collect();
        assert!(kinds.len() >= 2 && unknown.is_empty(), "{} lacks {unknown:?} of {kinds:?}", stringify!($type));
    }};
}

/// The value of `tag` in each alternative of a JSON Schema.
fn tags(schema: &Value, tag: &str) -> Vec<String> {
    let alternatives = schema["oneOf"].items().iter().chain(schema["anyOf"].items());
    let value = |property: &Value| property["const"].given().or(property["enum"][0].given());
    alternatives.map(|alternative| value(&alternative["properties"][tag]).unwrap()).collect()
}

#[test]
#[ignore = "needs the pinned agents: run tests/run-real"]
fn codex() {
    let folder = tempfile::tempdir().unwrap();
    let mut generate = Command::new(installed("agents/node_modules/.bin/codex"));
    generate.env_clear().env("HOME", folder.path()).env("PATH", std::env::var_os("PATH").unwrap());
    generate.args(["app-server", "generate-json-schema", "--experimental", "--out"]).arg(folder.path());
    assert!(generate.output().unwrap().status.success());
    let notifications = json_in(&folder.path().join("ServerNotification.json"));
    knows_all!(codex::wire::Notification, tags(&notifications, "method"));
    knows_all!(codex::wire::Item, tags(&notifications["definitions"]["ThreadItem"], "type"));
    knows_all!(codex::wire::Request, tags(&json_in(&folder.path().join("ServerRequest.json")), "method"));
}

#[test]
#[ignore = "needs the schemas: run tests/run-real"]
fn acp() {
    for file in ["schema.json", "schema.unstable.json"] {
        let schema = json_in(&installed("schemas/node_modules/@agentclientprotocol/sdk/schema/v1").join(file));
        let types = &schema["$defs"];
        let methods = |ending: &str| {
            let to_us = types
                .as_object()
                .unwrap()
                .iter()
                .filter(|(name, of)| name.ends_with(ending) && of["x-side"] != "agent");
            to_us.filter_map(|(_, of)| of["x-method"].given()).collect::<Vec<_>>()
        };
        knows_all!(acp::wire::Request, methods("Request"));
        knows_all!(acp::wire::Notification, methods("Notification"));
        knows_all!(acp::wire::Update, tags(&types["SessionUpdate"], "sessionUpdate"));
        knows_all!(acp::wire::Content, tags(&types["ContentBlock"], "type"));
        knows_all!(acp::wire::ToolContent, tags(&types["ToolCallContent"], "type"));
    }
}

/// The bodies of the object types that the TypeScript union `name` is made of.
fn members<'t>(declarations: &'t str, name: &str) -> Vec<&'t str> {
    let declared = declarations.split_once(&format!("declare type {name} = ")).unwrap_or_else(|| panic!("no {name}")).1;
    if declared.starts_with('{') {
        return vec![declared.split_once("\n};").unwrap().0];
    }
    let union = declared.split_once(';').unwrap().0.split(" | ");
    union.flat_map(|member| members(declarations, member.trim_start_matches("coreTypes."))).collect()
}

/// The strings that the top-level `field` of an object type can be.
fn literals(body: &str, field: &str) -> Vec<String> {
    let declared = body.split_once(&format!("\n    {field}: ")).unwrap_or_else(|| panic!("no {field} in {body}")).1;
    declared.split_once(';').unwrap().0.split(" | ").map(|literal| literal.trim_matches('\'').into()).collect()
}

#[test]
#[ignore = "needs the schemas: run tests/run-real"]
fn claude() {
    let sdk = installed("schemas/node_modules/@anthropic-ai/claude-agent-sdk");
    let pinned = json_in(&installed("agents/package.json"))["dependencies"]["@anthropic-ai/claude-code"].take();
    assert_eq!(json_in(&sdk.join("package.json"))["claudeCodeVersion"], pinned);
    let declarations = std::fs::read_to_string(sdk.join("sdk.d.ts")).unwrap();
    let lines = members(&declarations, "StdoutMessage");
    let of_system = lines.iter().filter(|body| literals(body, "type") == ["system"]);
    let requests = members(&declarations, "SDKControlRequestInner");
    knows_all!(claude::wire::Line, lines.iter().flat_map(|body| literals(body, "type")).collect());
    knows_all!(claude::wire::System, of_system.flat_map(|body| literals(body, "subtype")).collect());
    knows_all!(claude::wire::Request, requests.iter().flat_map(|body| literals(body, "subtype")).collect());
}
