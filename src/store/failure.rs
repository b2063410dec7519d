//! A store that cannot be read at all stops the gateway.

use std::fmt::Display;

pub(super) fn fatal(cause: impl Display) -> ! {
    tracing::error!("the store failed, so the gateway stops: {cause}");
    crate::stderr::flush();
    std::process::exit(1)
}
