//! Renders long texts away from the async workers, which all chats share.

use tokio::sync::Semaphore;

/// In bytes. Up to here, rendering takes less time than changing threads would.
const SHORT: usize = 4 << 10;
/// Texts over this take turns, since each needs many times its size in memory.
const HUGE: usize = 64 << 10;

pub async fn render<T: Send + 'static>(text: &str, work: impl FnOnce(&str) -> T + Send + 'static) -> T {
    static HUGE_AT_ONCE: Semaphore = Semaphore::const_new(2);
    if text.len() <= SHORT {
        return work(text);
    }
    let (turn, text) = (if text.len() > HUGE { HUGE_AT_ONCE.acquire().await.ok() } else { None }, text.to_owned());
    match tokio::task::spawn_blocking(move || (work(&text), turn).0).await.map_err(|error| error.try_into_panic()) {
        Ok(rendered) => rendered,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The process is ending.
        Err(Err(_)) => std::future::pending().await,
    }
}
