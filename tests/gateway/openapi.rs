//! The API's description, and a client that is generated from it.

use std::path::Path;

use serde_json::Value;
use tokio::process::Command;

use crate::support::{ADMIN, Gateway, Setup};

#[tokio::test]
async fn every_route_is_described_and_every_reference_resolves() {
    let gateway = Gateway::start(Setup::default()).await;
    let (api, router) = (gateway.get("openapi.json").await, include_str!("../../src/http/mod.rs"));
    assert_eq!(router.matches(".route(\"/api/v1").count(), 1, "only the description itself goes undescribed");
    assert_eq!(api["info"]["version"], env!("CARGO_PKG_VERSION"));
    let text = api.to_string();
    for reference in text.split("\"$ref\":\"#").skip(1).map(|rest| rest.split('"').next().unwrap()) {
        assert!(api.pointer(reference).is_some(), "{reference}");
    }
    let operations = api["paths"].as_object().unwrap().values().flat_map(|path| path.as_object().unwrap().values());
    let ids: Vec<&Value> = operations.map(|operation| &operation["operationId"]).collect();
    assert!(ids.len() > 40 && ids.iter().all(|id| ids.iter().filter(|other| *other == id).count() == 1));
}

#[tokio::test]
#[ignore = "needs the generator: run tests/run-real"]
async fn a_generated_client_holds_a_conversation() {
    let (gateway, root) = (Gateway::start(Setup::default()).await, Path::new(env!("CARGO_MANIFEST_DIR")));
    gateway.chat(ADMIN).ask("say hello", "hello").await;
    gateway.write("openapi.json", &gateway.get("openapi.json").await.to_string());
    let script = "openapi-python-client generate --path openapi.json --meta none --output-path generated --fail-on-warning \
                  --config \"$0/generator.json\" && PYTHONPATH=. python \"$0/converse.py\" data/gateway.json";
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", script]).arg(root.join("tests/openapi")).current_dir(gateway.path(""));
    let output = shell.env_clear().env("PATH", root.join("target/openapi/bin")).output().await.unwrap();
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success(), "{said}");
    assert_eq!(gateway.said("web:generated", "assistant").await, ["one", "recall: say one | recall"]);
}
