//! Writes lines to stderr from a thread of its own, so that a reader who has stopped holds nothing up.

use std::io::Write;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::{LazyLock, mpsc};
use std::time::Duration;

/// While this much waits, further lines are dropped.
const LARGEST_BACKLOG: usize = 1 << 20;
/// How long an exit waits for the last lines.
const LAST_LINES: Duration = Duration::from_secs(1);

enum Item {
    Line(String),
    Flush(mpsc::Sender<()>),
}

static BACKLOG: AtomicUsize = AtomicUsize::new(0);
static DROPPED: AtomicU64 = AtomicU64::new(0);
static ITEMS: LazyLock<mpsc::Sender<Item>> = LazyLock::new(|| {
    let (sender, items) = mpsc::channel();
    std::thread::spawn(move || write_all(&items));
    sender
});

fn write_all(items: &mpsc::Receiver<Item>) {
    let mut reported = 0;
    for item in items {
        match item {
            Item::Line(line) => {
                let _ = std::io::stderr().write_all(line.as_bytes());
                let caught_up = BACKLOG.fetch_sub(line.len(), Ordering::Relaxed) == line.len();
                if caught_up && dropped() > reported {
                    let lines = dropped() - std::mem::replace(&mut reported, dropped());
                    tracing::warn!("{lines} lines of the log were dropped, because stderr was not being read");
                }
            }
            Item::Flush(done) => _ = done.send(()),
        }
    }
}

/// Never waits.
pub fn write(line: String) {
    if BACKLOG.load(Ordering::Relaxed) >= LARGEST_BACKLOG {
        DROPPED.fetch_add(1, Ordering::Relaxed);
        return;
    }
    BACKLOG.fetch_add(line.len(), Ordering::Relaxed);
    let _ = ITEMS.send(Item::Line(line));
}

/// How many lines have been dropped since the start.
pub fn dropped() -> u64 {
    DROPPED.load(Ordering::Relaxed)
}

/// Call it before the process ends.
pub fn flush() {
    if BACKLOG.load(Ordering::Relaxed) > 0 {
        let (done, written) = mpsc::channel();
        let _ = ITEMS.send(Item::Flush(done));
        let _ = written.recv_timeout(LAST_LINES);
    }
}
