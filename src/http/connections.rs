//! Accepts connections, and keeps clients that send nothing from using up the file descriptors.

use std::collections::HashMap;
use std::convert::Infallible;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll};
use std::time::Duration;

use axum::Router;
use axum::body::Bytes;
use http_body_util::BodyExt;
use hyper::Request;
use hyper::body::{Body, Frame, Incoming, SizeHint};
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Notify, Semaphore};
use tokio::time::{Instant, sleep, timeout};

use crate::descriptors;
use crate::sync::lock;

const FIRST_BYTE: Duration = Duration::from_secs(10);
/// For a request's head, for the next piece of its body, and between two requests.
const LONGEST_SILENCE: Duration = Duration::from_secs(30);
/// A connection that has been silent for less is not closed to make room.
const SHORTEST_SILENCE: Duration = Duration::from_millis(250);

#[derive(Clone, Copy)]
enum Phase {
    AwaitsRequest(Instant),
    AwaitsBody(Instant),
    Answers,
}

struct Connection {
    phase: Mutex<Phase>,
    close: Notify,
}

/// At most `limit` connections are open. One more takes the place of the one that has been silent for longest.
pub async fn serve(listener: &TcpListener, router: Router, limit: usize) -> Infallible {
    let (room, open) = (Arc::new(Semaphore::new(limit)), Arc::new(Mutex::new(HashMap::new())));
    let mut number = 0_u64;
    loop {
        number += 1;
        let Ok((socket, _)) = listener.accept().await else {
            close_most_silent(&lock(&open));
            sleep(descriptors::RETRY_EVERY).await;
            continue;
        };
        let place = loop {
            if room.available_permits() == 0 {
                close_most_silent(&lock(&open));
            }
            if let Ok(place) = timeout(SHORTEST_SILENCE / 5, Arc::clone(&room).acquire_owned()).await {
                break place;
            }
        };
        let connection =
            Arc::new(Connection { phase: Phase::AwaitsRequest(Instant::now()).into(), close: Notify::new() });
        lock(&open).insert(number, Arc::clone(&connection));
        let (open, router) = (Arc::clone(&open), router.clone());
        tokio::spawn(async move {
            tokio::select! {
                () = connection.serve(socket, router) => {}
                () = connection.close.notified() => {}
                () = connection.body_stalled() => {}
            }
            lock(&open).remove(&number);
            drop(place);
        });
    }
}

fn close_most_silent(open: &HashMap<u64, Arc<Connection>>) {
    let silent = open.values().filter_map(|connection| match *lock(&connection.phase) {
        Phase::AwaitsRequest(since) | Phase::AwaitsBody(since) => Some((since, connection)),
        Phase::Answers => None,
    });
    if let Some((since, connection)) = silent.min_by_key(|(since, _)| *since)
        && since.elapsed() >= SHORTEST_SILENCE
    {
        connection.close.notify_one();
    }
}

impl Connection {
    async fn serve(self: &Arc<Self>, socket: TcpStream, router: Router) {
        // Until then the connection needs no buffers.
        if timeout(FIRST_BYTE, socket.readable()).await.is_err() {
            return;
        }
        let (_, router) = (socket.set_nodelay(true), TowerToHyperService::new(router));
        let answer = service_fn(|request: Request<Incoming>| {
            let answering = Answering::begin(self);
            let response = router.call(request.map(|body| RequestBody { body, connection: Arc::clone(self) }));
            async move {
                // The closure holds `answering` for as long as the body lives.
                let unchanged = move |error| (error, &answering).0;
                Ok::<_, Infallible>(response.await?.map(|body| body.map_err(unchanged)))
            }
        });
        let mut http = http1::Builder::new();
        http.timer(TokioTimer::new()).header_read_timeout(LONGEST_SILENCE);
        let _ = Box::pin(http.serve_connection(TokioIo::new(socket), answer).with_upgrades()).await;
    }

    async fn body_stalled(&self) {
        while !matches!(*lock(&self.phase), Phase::AwaitsBody(since) if since.elapsed() >= LONGEST_SILENCE) {
            sleep(LONGEST_SILENCE / 6).await;
        }
    }
}

/// Lives from a request's head to the end of its response.
struct Answering(Arc<Connection>);

impl Answering {
    fn begin(connection: &Arc<Connection>) -> Self {
        *lock(&connection.phase) = Phase::Answers;
        Self(Arc::clone(connection))
    }
}

impl Drop for Answering {
    fn drop(&mut self) {
        *lock(&self.0.phase) = Phase::AwaitsRequest(Instant::now());
    }
}

/// Notes when a handler is waiting for the client.
struct RequestBody {
    body: Incoming,
    connection: Arc<Connection>,
}

impl Body for RequestBody {
    type Data = Bytes;
    type Error = hyper::Error;

    fn poll_frame(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<hyper::Result<Frame<Bytes>>>> {
        let frame = Pin::new(&mut self.body).poll_frame(context);
        let mut phase = lock(&self.connection.phase);
        *phase = match *phase {
            _ if frame.is_ready() => Phase::Answers,
            Phase::Answers => Phase::AwaitsBody(Instant::now()),
            waiting => waiting,
        };
        frame
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}
