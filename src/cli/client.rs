//! The command line's way to the API.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, anyhow, bail, ensure};
use futures_util::{Stream, TryStreamExt};
use reqwest::{Method, RequestBuilder, Response, Url};
use secrecy::ExposeSecret;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sse_stream::SseByteStream;
use threadline_channels::describe_error;

use super::log::Log;
use crate::config::Config;
use crate::manager::Manager;
use crate::model::ConversationId;
use crate::random::random_token;
use crate::store::{self, Store};
use crate::{http, paths};

const NOT_RUNNING: &str = "no gateway is running with this config; start one with `threadline run`";

/// Where a running gateway listens, in an owner-only file in its data folder.
#[derive(Serialize, Deserialize)]
pub struct Endpoint {
    pub url: String,
    token: String,
}

impl Endpoint {
    fn file(data_dir: &Path) -> PathBuf {
        data_dir.join("gateway.json")
    }

    pub fn publish(config: &Config, address: SocketAddr) -> anyhow::Result<()> {
        let token = config.server.api_token.as_ref().map(|token| token.expose_secret().to_owned()).unwrap_or_default();
        let (file, endpoint) = (Self::file(&config.data_dir), Self { url: format!("http://{address}"), token });
        paths::write_private(&file, &serde_json::to_string(&endpoint)?)
            .with_context(|| format!("cannot write {}", file.display()))
    }

    pub fn withdraw(data_dir: &Path) {
        let _ = std::fs::remove_file(Self::file(data_dir));
    }
}

pub struct Client {
    http: reqwest::Client,
    pub endpoint: Endpoint,
    pub data_dir: PathBuf,
}

impl Client {
    fn new(endpoint: Endpoint, data_dir: PathBuf) -> anyhow::Result<Self> {
        Ok(Self {
            http: reqwest::Client::builder().no_proxy().tls_built_in_root_certs(false).build()?,
            endpoint,
            data_dir,
        })
    }

    pub fn to_gateway(data_dir: &Path) -> anyhow::Result<Self> {
        let text = std::fs::read_to_string(Endpoint::file(data_dir)).map_err(|_| anyhow!(NOT_RUNNING))?;
        Self::new(serde_json::from_str(&text).map_err(|_| anyhow!(NOT_RUNNING))?, data_dir.into())
    }

    /// Does `work` through the gateway if one runs. Else this process opens the store, and serves the API to itself.
    pub async fn with_store(config: Config, work: impl AsyncFnOnce(&Self) -> anyhow::Result<()>) -> anyhow::Result<()> {
        if store::is_in_use(&config.data_dir) {
            return work(&Self::to_gateway(&config.data_dir)?).await;
        }
        // Or a look inside would leave a store behind, in the way of a restore.
        let data_dir = config.data_dir.display();
        ensure!(config.has_store(), "there is no store in {data_dir} yet; the gateway's first start makes it");
        Log::for_a_command(&config);
        let store = Store::open_briefly(&config.data_dir, config.store.database.as_ref()).await?;
        let outcome = tokio::select! {
            outcome = async { work(&Self::to_own_api(config, store.clone()).await?).await } => outcome,
            why = store.lost_lead() => Err(anyhow!("the command was cut off, because {why}")),
        };
        store.hand_over().await;
        outcome
    }

    async fn to_own_api(mut config: Config, store: Store) -> anyhow::Result<Self> {
        let (token, data_dir) = (random_token()?, config.data_dir.clone());
        config.server.api_token = Some(token.as_str().into());
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
        let url = format!("http://{}", listener.local_addr()?);
        let current = tokio::sync::watch::channel(Arc::new(config)).1;
        let running =
            http::Running::new(Manager::new(store, current.clone()).await, current.clone(), http::Codes::default())
                .await;
        tokio::spawn(axum::serve(listener, http::router(running, current)).into_future());
        Self::new(Endpoint { url, token }, data_dir)
    }

    fn url(&self, route: &[&str]) -> anyhow::Result<Url> {
        let mut url = Url::parse(&self.endpoint.url)?;
        url.path_segments_mut().map_err(|()| anyhow!(NOT_RUNNING))?.extend(["api", "v1"]).extend(route);
        Ok(url)
    }

    async fn call(&self, request: RequestBuilder) -> anyhow::Result<Response> {
        let failed = |error: reqwest::Error| {
            anyhow!(if error.is_connect() { NOT_RUNNING.into() } else { describe_error(error) })
        };
        let response = request.bearer_auth(&self.endpoint.token).send().await.map_err(failed)?;
        if response.status().is_success() {
            return Ok(response);
        }
        let (status, problem) = (response.status(), response.json::<Value>().await.unwrap_or_default());
        bail!("{}", problem["message"].as_str().unwrap_or(status.as_str()))
    }

    pub async fn get(&self, route: &[&str], query: &[(&str, String)]) -> anyhow::Result<Value> {
        Ok(self.call(self.http.get(self.url(route)?).query(query)).await?.json().await?)
    }

    pub async fn download(&self, route: &[&str], query: &[(&str, String)]) -> anyhow::Result<Response> {
        self.call(self.http.get(self.url(route)?).query(query)).await
    }

    pub async fn post_for_stream(&self, route: &[&str], body: Vec<u8>) -> anyhow::Result<Response> {
        self.call(self.http.post(self.url(route)?).header("content-type", "application/json").body(body)).await
    }

    pub async fn post(&self, id: &ConversationId, route: &str, body: &Value) -> anyhow::Result<Value> {
        self.send(Method::POST, &["conversations", id.as_str(), route], body).await
    }

    pub async fn send(&self, method: Method, route: &[&str], body: &Value) -> anyhow::Result<Value> {
        Ok(self.call(self.http.request(method, self.url(route)?).json(body)).await?.json().await?)
    }

    /// From now on: each event's name and body.
    pub async fn events(
        &self,
        id: &ConversationId,
    ) -> anyhow::Result<impl Stream<Item = anyhow::Result<(String, Value)>> + use<>> {
        let response = self.call(self.http.get(self.url(&["conversations", id.as_str(), "events"])?)).await?;
        let events = SseByteStream::new(response.bytes_stream())
            .map_err(|_| anyhow!("the gateway has stopped; the conversation goes on when it starts again"));
        Ok(events.map_ok(|event| {
            (event.event.unwrap_or_default(), serde_json::from_str(&event.data.unwrap_or_default()).unwrap_or_default())
        }))
    }
}
