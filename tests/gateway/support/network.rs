//! The network between a browser and the gateway, which a test can cut. Its address outlasts the gateway's restarts.

use std::path::PathBuf;

use serde_json::Value;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;

use super::Gateway;

pub struct Network {
    pub url: String,
    is_up: watch::Sender<bool>,
}

async fn relay(mut browser: TcpStream, endpoint: PathBuf) -> Option<()> {
    let endpoint: Value = serde_json::from_slice(&std::fs::read(endpoint).ok()?).ok()?;
    let mut gateway = TcpStream::connect(endpoint["url"].as_str()?.strip_prefix("http://")?).await.ok()?;
    tokio::io::copy_bidirectional(&mut browser, &mut gateway).await.ok().map(drop)
}

impl Network {
    pub async fn to(gateway: &Gateway) -> Self {
        let (listener, is_up) = (TcpListener::bind("127.0.0.1:0").await.unwrap(), watch::Sender::new(true));
        let (url, state, endpoint) = (
            format!("http://{}", listener.local_addr().unwrap()),
            is_up.subscribe(),
            gateway.path("data/gateway.json"),
        );
        tokio::spawn(async move {
            while let Ok((browser, _)) = listener.accept().await {
                let (mut state, endpoint) = (state.clone(), endpoint.clone());
                tokio::spawn(async move {
                    tokio::select! {
                        biased;
                        _ = state.wait_for(|is_up| !is_up) => {}
                        _ = relay(browser, endpoint) => {}
                    }
                });
            }
        });
        Self { url, is_up }
    }

    pub fn cut(&self) {
        self.is_up.send_replace(false);
    }

    pub fn mend(&self) {
        self.is_up.send_replace(true);
    }
}
