//! The HTTP client that a channel uses for all of its traffic.

use std::error::Error;
use std::time::Duration;

use reqwest::{Client, Url};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Proxy {
    /// Follow `HTTPS_PROXY`, `ALL_PROXY` and `NO_PROXY`.
    #[default]
    FromEnvironment,
    Direct,
    Through(Url),
}

impl Proxy {
    pub(crate) fn client(&self) -> reqwest::Result<Client> {
        // HTTP/2 would put every retry on the one connection that may just have stalled.
        let builder = Client::builder().connect_timeout(CONNECT_TIMEOUT).http1_only();
        match self {
            Self::FromEnvironment => builder,
            Self::Direct => builder.no_proxy(),
            Self::Through(url) => builder.proxy(reqwest::Proxy::all(url.clone())?),
        }
        .build()
    }

    /// Describes a failed request, naming the proxy if no connection could be made.
    pub(crate) fn explain(&self, error: reqwest::Error) -> String {
        let proxy = error.is_connect().then(|| self.name()).flatten();
        let cause = describe_error(error);
        match proxy {
            Some(proxy) => format!("{cause} (proxy: {proxy}; `proxy = \"direct\"` goes without)"),
            None => cause,
        }
    }

    fn name(&self) -> Option<String> {
        let without_login =
            |url: &Url| format!("{}://{}", url.scheme(), url.authority().rsplit('@').next().unwrap_or(""));
        match self {
            Self::Direct => None,
            Self::Through(url) => Some(without_login(url)),
            Self::FromEnvironment => ["HTTPS_PROXY", "https_proxy", "ALL_PROXY", "all_proxy"].iter().find_map(|name| {
                let url = Url::parse(&std::env::var(name).ok()?).ok()?;
                Some(format!("{} from {name}", without_login(&url)))
            }),
        }
    }
}

/// The root cause of a failed request. It leaves out the URL, which can hold a token.
pub fn describe_error(error: reqwest::Error) -> String {
    if error.is_timeout() {
        return "no answer in time".into();
    }
    let error = error.without_url();
    let root = std::iter::successors(Some(&error as &dyn Error), |&error| error.source()).last();
    root.map(ToString::to_string).unwrap_or_default()
}
