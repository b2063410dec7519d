//! A TCP relay in front of a server on loopback, which a test can have fail.

use std::net::SocketAddr;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;

#[derive(Clone, Copy, PartialEq)]
pub enum Line {
    Works,
    /// Nothing gets through, and nobody is told.
    Silent,
    /// The line falls silent just before the next request that holds this text.
    HoldsUp(&'static str),
    /// The next request that holds this text gets through, and its connection is cut in place of the reply.
    LosesReplyTo(&'static str),
}

pub struct Relay {
    pub address: SocketAddr,
    pub line: watch::Sender<Line>,
}

impl Relay {
    pub async fn start(host: &str, port: u16) -> Self {
        let (listener, line) = (TcpListener::bind((host, 0)).await.unwrap(), watch::Sender::new(Line::Works));
        let relay = Self { address: listener.local_addr().unwrap(), line: line.clone() };
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(carry(client, port, line.clone()));
            }
        });
        relay
    }
}

async fn carry(mut client: TcpStream, port: u16, line: watch::Sender<Line>) -> std::io::Result<()> {
    let mut server = TcpStream::connect(("127.0.0.1", port)).await?;
    client.set_nodelay(true).and(server.set_nodelay(true))?;
    let (mut request, mut reply, mut loses_reply) = (vec![0; 1 << 16], vec![0; 1 << 16], false);
    loop {
        let (bytes, to, is_reply) = tokio::select! {
            read = client.read(&mut request) => (&request[..read?], &mut server, false),
            read = server.read(&mut reply) => (&reply[..read?], &mut client, true),
        };
        if bytes.is_empty() || is_reply && loses_reply {
            return Ok(());
        }
        let (state, holds) = (*line.borrow(), |text| !is_reply && String::from_utf8_lossy(bytes).contains(text));
        match state {
            Line::HoldsUp(text) if holds(text) => _ = line.send_replace(Line::Silent),
            Line::LosesReplyTo(text) if holds(text) => loses_reply = line.send_replace(Line::Works) == state,
            _ => {}
        }
        let _ = line.subscribe().wait_for(|line| *line != Line::Silent).await.is_ok();
        to.write_all(bytes).await?;
    }
}
