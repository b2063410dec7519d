//! A real browser, driven as a person would: by what the page shows.

use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use fantoccini::wd::WindowHandle;
use fantoccini::{Client, ClientBuilder, Locator};
use hyper_util::client::legacy::connect::HttpConnector;
use rustix::process::{Pid, Signal, getuid, kill_process_group};
use serde_json::{Value, json};

use super::{eventually, free_port};

pub const ENTER: &str = "\u{e007}";

#[derive(Clone, Copy, PartialEq)]
pub enum Engine {
    Chromium,
    Firefox,
    WebKit,
}

pub struct Browser {
    pub client: Client,
    driver: Child,
    driver_url: String,
    _profile: tempfile::TempDir,
}

/// The driver's command line, to which its port is added, and what it is asked for.
fn driver_of(engine: Engine, more: &[&str]) -> (Vec<&'static str>, Value) {
    match engine {
        Engine::Chromium => {
            let arguments = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
                             --disable-component-update --disable-sync --no-proxy-server --lang=en-US --window-size=1280,900";
            let arguments = arguments.split_whitespace().chain(getuid().is_root().then_some("--no-sandbox"));
            (
                vec!["chromedriver"],
                json!({"goog:chromeOptions": {"args": arguments.chain(more.iter().copied()).collect::<Vec<_>>()}}),
            )
        }
        Engine::Firefox => (vec!["geckodriver"], json!({"moz:firefoxOptions": {"args": ["-headless"]}})),
        Engine::WebKit => (vec!["xvfb-run", "--auto-servernum", "WebKitWebDriver"], json!({})),
    }
}

impl Browser {
    pub async fn open(url: &str) -> Self {
        Self::of(Engine::Chromium, &[], url).await
    }

    /// `more` are arguments for Chromium.
    pub async fn of(engine: Engine, more: &[&str], url: &str) -> Self {
        let (profile, port, (words, capabilities)) =
            (tempfile::tempdir().unwrap(), free_port(), driver_of(engine, more));
        let mut command = Command::new(words[0]);
        command
            .args(&words[1..])
            .arg(format!("--port={port}"))
            .env("TMPDIR", profile.path())
            .env("HOME", profile.path());
        // WebKit's sandbox does not start as root.
        command.envs(getuid().is_root().then_some(("WEBKIT_DISABLE_SANDBOX_THIS_IS_DANGEROUS", "1")));
        let driver = command.process_group(0).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
        let driver = driver
            .unwrap_or_else(|_| panic!("{} is missing; tests/run-real or tests/run-browsers installs it", words[0]));
        eventually(async || tokio::net::TcpStream::connect(("127.0.0.1", port)).await.ok())
            .await
            .expect("the driver listens");
        let (driver_url, mut builder) = (format!("http://127.0.0.1:{port}"), ClientBuilder::new(HttpConnector::new()));
        let client =
            builder.capabilities(capabilities.as_object().unwrap().clone()).connect(&driver_url).await.unwrap();
        client.goto(url).await.unwrap();
        Self { client, driver, driver_url, _profile: profile }
    }

    pub async fn run(&self, script: &str) -> Value {
        self.client.execute(script, Vec::new()).await.unwrap()
    }

    /// A command of Chromium's DevTools protocol.
    pub async fn devtools(&self, command: &str, params: Value) -> Value {
        let url = format!(
            "{}/session/{}/goog/cdp/execute",
            self.driver_url,
            self.client.session_id().await.unwrap().unwrap()
        );
        let request = reqwest::Client::builder()
            .no_proxy()
            .build()
            .unwrap()
            .post(url)
            .json(&json!({"cmd": command, "params": params}));
        let mut reply: Value = request.send().await.unwrap().json().await.unwrap();
        assert!(reply["value"]["error"].is_null(), "{reply}");
        reply["value"].take()
    }

    pub async fn as_phone(&self) {
        let screen = json!({"width": 390, "height": 844, "deviceScaleFactor": 1, "mobile": true});
        self.devtools("Emulation.setDeviceMetricsOverride", screen).await;
        self.devtools("Emulation.setTouchEmulationEnabled", json!({"enabled": true})).await;
    }

    /// Opens `url` in a new tab, and returns the tab that was in front.
    pub async fn new_tab(&self, url: &str) -> WindowHandle {
        let (earlier, tab) = (self.client.window().await.unwrap(), self.client.new_window(true).await.unwrap());
        self.client.switch_to_window(tab.handle).await.unwrap();
        self.client.goto(url).await.unwrap();
        earlier
    }

    pub async fn url(&self) -> String {
        self.client.current_url().await.unwrap().into()
    }

    pub async fn go(&self, hash: &str) {
        self.client.execute("location.hash = arguments[0]", vec![hash.into()]).await.unwrap();
    }

    pub async fn texts(&self, selector: &str) -> Vec<String> {
        let script = "return [...document.querySelectorAll(arguments[0])].filter(e => e.checkVisibility()).map(e => String(e.value || e.innerText))";
        serde_json::from_value(self.client.execute(script, vec![selector.into()]).await.unwrap_or(json!([]))).unwrap()
    }

    async fn expect(&self, what: &str, probe: impl AsyncFnMut() -> Option<()>) {
        if eventually(probe).await.is_none() {
            panic!("never happened: {what}\n{}", self.texts("main, dialog").await.concat().replace('\n', " ¶ "));
        }
    }

    /// Waits until a JavaScript expression is true.
    pub async fn holds(&self, expression: &str) {
        let script = format!("return (async () => Boolean({expression}))()");
        self.expect(expression, async || (self.client.execute(&script, Vec::new()).await.ok()? == true).then_some(()))
            .await;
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

    /// The last button or link of that name that can be pressed. Its name may go on to say what it acts on.
    pub async fn click(&self, label: &str) {
        let path = format!(
            "//*[self::button or self::a][not(@aria-disabled)][.='{label}' or span='{label}' or text()='{label}' or @aria-label='{label}' or starts-with(@aria-label, '{label}:')]"
        );
        let click = async || {
            for element in self.client.find_all(Locator::XPath(&path)).await.ok()?.into_iter().rev() {
                if element.is_displayed().await.ok()? && element.click().await.is_ok() {
                    return Some(());
                }
            }
            None
        };
        self.expect(label, click).await;
    }

    pub async fn keys(&self, selector: &str, keys: &str) {
        self.expect(selector, async || self.client.find(Locator::Css(selector)).await.ok()?.send_keys(keys).await.ok())
            .await;
    }

    pub async fn say(&self, text: &str) {
        self.keys(".composer textarea", text).await;
        self.click("Send").await;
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

    /// Whether the browser would ask before the page is left.
    pub async fn warns_of_leaving(&self) -> bool {
        self.run("return !dispatchEvent(new Event('beforeunload', {cancelable: true}))").await == true
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        let _ = kill_process_group(Pid::from_child(&self.driver), Signal::KILL);
        let _ = self.driver.wait();
    }
}
