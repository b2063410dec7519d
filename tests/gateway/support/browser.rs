//! Headless Chromium, driven as a person would: by what the page shows.

use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use fantoccini::{Client, ClientBuilder, Locator};
use hyper_util::client::legacy::connect::HttpConnector;
use rustix::process::{Pid, Signal, getuid, kill_process_group};
use serde_json::{Value, json};

use super::eventually;

pub struct Browser {
    pub client: Client,
    driver: Child,
    _profile: tempfile::TempDir,
}

impl Browser {
    pub async fn open(url: &str) -> Self {
        let profile = tempfile::tempdir().unwrap();
        let mut command = Command::new("chromedriver");
        command
            .arg("--port=0")
            .env("TMPDIR", profile.path())
            .process_group(0)
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        let mut driver = command.spawn().expect("chromedriver is missing; run these tests with tests/run-real");
        let mut lines = BufReader::new(driver.stdout.as_mut().unwrap()).lines().map(Result::unwrap);
        let port = lines.find_map(|line| Some(line.split_once("successfully on port ")?.1.replace('.', ""))).unwrap();
        let arguments = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
                         --disable-component-update --disable-sync --no-proxy-server --lang=en-US --window-size=1280,900";
        let arguments: Vec<_> =
            arguments.split_whitespace().chain(getuid().is_root().then_some("--no-sandbox")).collect();
        let capabilities = json!({"goog:chromeOptions": {"args": arguments}}).as_object().unwrap().clone();
        let mut builder = ClientBuilder::new(HttpConnector::new());
        let client = builder.capabilities(capabilities).connect(&format!("http://127.0.0.1:{port}")).await.unwrap();
        client.goto(url).await.unwrap();
        Self { client, driver, _profile: profile }
    }

    pub async fn run(&self, script: &str) -> Value {
        self.client.execute(script, Vec::new()).await.unwrap()
    }

    pub async fn texts(&self, selector: &str) -> Vec<String> {
        let script = "return [...document.querySelectorAll(arguments[0])].filter(e => e.checkVisibility()).map(e => e.value || e.innerText)";
        serde_json::from_value(self.client.execute(script, vec![selector.into()]).await.unwrap_or(json!([]))).unwrap()
    }

    async fn expect(&self, what: &str, probe: impl AsyncFnMut() -> Option<()>) {
        if eventually(probe).await.is_none() {
            panic!("never happened: {what}\n{}", self.texts("body").await.concat());
        }
    }

    /// Waits until exactly `times` of those elements hold `text`.
    pub async fn counts(&self, selector: &str, text: &str, times: usize) {
        let count = async || self.texts(selector).await.iter().filter(|shown| shown.contains(text)).count();
        self.expect(&format!("{times} of {selector} with {text:?}"), async || (count().await == times).then_some(()))
            .await;
    }

    pub async fn sees(&self, selector: &str, text: &str) {
        self.counts(selector, text, 1).await;
    }

    pub async fn click(&self, label: &str) {
        let path = format!(
            "//*[self::button or self::a or self::summary][not(@disabled)][.='{label}' or span='{label}' or @aria-label='{label}']"
        );
        self.expect(label, async || self.client.find(Locator::XPath(&path)).await.ok()?.click().await.ok()).await;
    }

    pub async fn keys(&self, selector: &str, keys: &str) {
        self.expect(selector, async || self.client.find(Locator::Css(selector)).await.ok()?.send_keys(keys).await.ok())
            .await;
    }

    pub async fn say(&self, text: &str) {
        self.keys(".composer textarea", &format!("{text}\u{e007}")).await;
    }

    pub async fn ask(&self, text: &str, answer: &str) {
        self.say(text).await;
        self.sees(".answer", answer).await;
    }

    /// Replaces `old` in the config's editor.
    pub async fn edit(&self, old: &str, new: &str) {
        self.sees(".editor textarea", old).await;
        let select = "const e = document.querySelector('.editor textarea'), at = e.value.indexOf(arguments[0]); e.focus(); \
                      e.setSelectionRange(at, at + arguments[0].length); document.execCommand('insertText', false, arguments[1])";
        self.client.execute(select, vec![old.into(), new.into()]).await.unwrap();
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        let _ = kill_process_group(Pid::from_child(&self.driver), Signal::KILL);
        let _ = self.driver.wait();
    }
}
