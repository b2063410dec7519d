//! Where the database is, and how the connection to it is secured.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use tokio_postgres::config::{Host, SslMode};

use crate::model::Secrets;

/// Every query reads a range of the primary key, whatever the statistics of a young table suggest.
const PLANNER: &str = "-c plan_cache_mode=force_generic_plan -c enable_seqscan=off -c enable_bitmapscan=off -c jit=off";
const ESCAPES: &str = "In a password, write @ as %40, ? as %3F and / as %2F";
/// A shorter password is likely to be a word, and blanking that would garble every chat.
const SHORTEST_BLANKED: usize = 12;

/// What `url` and `lease_seconds` under `[store]` say.
#[derive(Clone, PartialEq)]
pub struct Database {
    pub(super) connection: Arc<tokio_postgres::Config>,
    pub(super) trust: Trust,
    pub lease: Duration,
}

/// Which certificates the server may show.
#[derive(Clone, PartialEq)]
pub(super) enum Trust {
    Any,
    OfThisMachine,
    SignedBy(PathBuf),
}

impl Database {
    /// `sslmode` and `sslrootcert` mean what they do to `psql`, except that `verify-ca` checks the host's name too.
    /// An error does not quote the URL.
    pub fn parse(url: &str, folder: &Path, lease: Duration, secrets: &mut Secrets) -> Result<Self, String> {
        let scheme = url.split_once("://").map(|(scheme, rest)| (scheme.to_lowercase(), rest));
        let Some((_, rest)) = scheme.filter(|(scheme, _)| ["postgres", "postgresql"].contains(&scheme.as_str())) else {
            return Err("should be a URL, as postgres://user:password@host/database".into());
        };
        let (place, query) = rest.split_once('?').unwrap_or((rest, ""));
        // The rest of such a password would be taken for the host, and be logged.
        if place.matches('@').count() > 1 {
            return Err(format!("has more than one @. {ESCAPES}"));
        }
        let (tls, others): (Vec<_>, Vec<_>) =
            query.split('&').partition(|pair| pair.starts_with("sslmode=") || pair.starts_with("sslrootcert="));
        let tls = reqwest::Url::parse(&format!("tls:?{}", tls.join("&"))).map_err(|error| error.to_string())?;
        let option = |name| tls.query_pairs().find(|(key, _)| key == name).map(|(_, value)| value.into_owned());

        let mut connection: tokio_postgres::Config =
            format!("postgres://{place}?{}", others.join("&")).parse().map_err(|error| {
                let why = std::error::Error::source(&error).map(ToString::to_string).unwrap_or_default();
                format!("cannot be read: {why}. {ESCAPES}")
            })?;
        if connection.get_hosts().is_empty() {
            return Err("names no host; for a local socket, add ?host=/var/run/postgresql".into());
        }
        let (mode, verifies) = match option("sslmode").unwrap_or("prefer".into()).to_lowercase().as_str() {
            "disable" => (SslMode::Disable, false),
            "allow" | "prefer" => (SslMode::Prefer, false),
            "require" => (SslMode::Require, false),
            "verify-ca" | "verify-full" => (SslMode::Require, true),
            _ => return Err("has an unknown sslmode; it takes disable, prefer, require or verify-full".into()),
        };
        let trust = match option("sslrootcert").as_deref() {
            None if !verifies => Trust::Any,
            None | Some("system") => Trust::OfThisMachine,
            Some(file) => Trust::SignedBy(crate::paths::expand(folder, file)),
        };
        let options = format!("{PLANNER} {}", connection.get_options().unwrap_or_default());
        connection.options(options).ssl_mode(if trust == Trust::Any { mode } else { SslMode::Require });
        if connection.get_application_name().is_none() {
            connection.application_name("threadline");
        }

        secrets.add(url);
        if let Some(password) = connection.get_password().filter(|password| password.len() >= SHORTEST_BLANKED) {
            secrets.add(&String::from_utf8_lossy(password));
        }
        Ok(Self { connection: Arc::new(connection), trust, lease })
    }
}

impl std::fmt::Display for Database {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let host = |host: &Host| match host {
            Host::Tcp(name) => name.clone(),
            #[cfg(unix)]
            Host::Unix(folder) => folder.display().to_string(),
        };
        let hosts: Vec<_> = self.connection.get_hosts().iter().map(host).collect();
        let name = self.connection.get_dbname().or(self.connection.get_user()).unwrap_or_default();
        write!(out, "the PostgreSQL database {name} at {}", hosts.join(", "))
    }
}
