//! The log, on stderr. It follows `[log]`, and no line leaves it with one of the config's secrets.

use std::io::{self, IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{LazyLock, Mutex};

use tracing_subscriber::filter::filter_fn;
use tracing_subscriber::prelude::*;
use tracing_subscriber::{EnvFilter, Registry, fmt, reload};

use crate::config::Config;
use crate::model::Secrets;
use crate::stderr;
use crate::sync::lock;

static JSON: AtomicBool = AtomicBool::new(false);
/// Those of earlier configs too, since a request made with one can fail later.
static SECRETS: LazyLock<Mutex<Secrets>> = LazyLock::new(Mutex::default);

pub struct Log(reload::Handle<EnvFilter, Registry>);

impl Log {
    pub fn start(config: &Config) -> Self {
        let (filter, handle) = reload::Layer::new(filter(config));
        // Both layers know every span, so that the format can change while one is open.
        let when = |json| filter_fn(move |meta| meta.is_span() || JSON.load(Ordering::Relaxed) == json);
        let text = fmt::layer().with_writer(|| Redacting).with_target(false).with_ansi(io::stderr().is_terminal());
        let json = fmt::layer().json().flatten_event(true).with_current_span(false).with_writer(|| Redacting);
        tracing_subscriber::registry()
            .with(filter)
            .with(text.with_filter(when(false)))
            .with(json.with_filter(when(true)))
            .init();
        // The default hook writes to stderr itself, and would wait for its reader.
        std::panic::set_hook(Box::new(|panic| tracing::error!("{panic}")));
        let log = Self(handle);
        log.follow(config);
        log
    }

    /// For a command that opens the store, which may have a repair to report.
    pub fn for_a_command(config: &Config) {
        let mut config = config.clone();
        config.log = crate::config::Log { json: false, level: "warn", message_text: false };
        Self::start(&config);
    }

    pub fn follow(&self, config: &Config) {
        JSON.store(config.log.json, Ordering::Relaxed);
        lock(&SECRETS).extend(&config.secrets);
        // This also has `when` asked afresh.
        let _ = self.0.reload(filter(config));
    }
}

fn filter(config: &Config) -> EnvFilter {
    let others = if config.log.level == "error" { "error" } else { "warn" };
    EnvFilter::try_from_env("THREADLINE_LOG").unwrap_or_else(|_| {
        EnvFilter::new(format!(
            "{others},sled=error,deadpool=off,deadpool_postgres=off,threadline={}",
            config.log.level
        ))
    })
}

/// It is given each line whole.
struct Redacting;

impl Write for Redacting {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let text = lock(&SECRETS).filter(String::from_utf8_lossy(line).into_owned());
        stderr::write(text);
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
