//! The HTTP client that a channel uses for all of its traffic.

use std::error::Error;
use std::time::Duration;

use reqwest::header::HeaderMap;
use reqwest::{Client, RequestBuilder, Response, Url};
use serde_json::Value;

use crate::outbound::{LARGEST_FILE, SendError};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const TIMEOUT: Duration = Duration::from_secs(30);
/// For a request that carries a file either way.
pub(crate) const FILE_TIMEOUT: Duration = Duration::from_secs(120);

pub(crate) struct Http {
    pub client: Client,
    proxy: Proxy,
}

pub(crate) struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    /// Null if it is not JSON.
    pub body: Value,
}

impl Reply {
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
    }
}

impl Http {
    pub fn new(proxy: &Proxy) -> reqwest::Result<Self> {
        Ok(Self { client: proxy.client()?, proxy: proxy.clone() })
    }

    fn failed(&self, error: reqwest::Error) -> SendError {
        match error.is_connect() || error.is_builder() {
            true => SendError::NotSent(self.proxy.explain(error)),
            false => SendError::MaybeSent(self.proxy.explain(error)),
        }
    }

    pub async fn send(&self, request: RequestBuilder) -> Result<Response, SendError> {
        request.send().await.map_err(|error| self.failed(error))
    }

    pub async fn json(&self, request: RequestBuilder) -> Result<Reply, SendError> {
        self.reply(self.send(request).await?).await
    }

    pub async fn reply(&self, mut response: Response) -> Result<Reply, SendError> {
        let (status, headers) = (response.status().as_u16(), std::mem::take(response.headers_mut()));
        let body = serde_json::from_slice(&self.bytes(response).await?.unwrap_or_default()).unwrap_or_default();
        Ok(Reply { status, headers, body })
    }

    /// `None` if there are more than [`LARGEST_FILE`].
    pub async fn bytes(&self, mut response: Response) -> Result<Option<Vec<u8>>, SendError> {
        let (mut bytes, stated) = (Vec::new(), response.content_length().unwrap_or(0));
        while stated.max(bytes.len() as u64) <= LARGEST_FILE as u64 {
            match response.chunk().await.map_err(|error| self.failed(error))? {
                Some(chunk) => bytes.extend(chunk),
                None => return Ok(Some(bytes)),
            }
        }
        Ok(None)
    }

    /// A file at a URL that needs no header.
    pub async fn download(&self, url: &str) -> Result<Option<Vec<u8>>, SendError> {
        self.file(self.send(self.client.get(url).timeout(FILE_TIMEOUT)).await?).await
    }

    /// As [`Self::bytes`], unless the request was refused.
    pub async fn file(&self, response: Response) -> Result<Option<Vec<u8>>, SendError> {
        match response.status().as_u16() {
            200 => self.bytes(response).await,
            status @ (429 | 500..) => Err(SendError::NotSent(format!("HTTP {status}"))),
            status => Err(SendError::Permanent(format!("HTTP {status}"))),
        }
    }
}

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
    fn client(&self) -> reqwest::Result<Client> {
        // HTTP/2 would put every retry on the one connection that may just have stalled.
        let builder = Client::builder().connect_timeout(CONNECT_TIMEOUT).timeout(TIMEOUT).http1_only();
        // A redirect could carry a token or an answer to another host.
        let builder = builder.redirect(reqwest::redirect::Policy::none());
        match self {
            Self::FromEnvironment => builder,
            Self::Direct => builder.no_proxy(),
            Self::Through(url) => builder.proxy(reqwest::Proxy::all(url.clone())?),
        }
        .build()
    }

    /// Describes a failed request, naming the proxy if no connection could be made.
    fn explain(&self, error: reqwest::Error) -> String {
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
