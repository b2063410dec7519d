//! Creating the platform's app by a QR code.

use anyhow::{Context, anyhow};
use threadline_channels::{Platform, Settings};

use super::options::Options;
use crate::cli::output::print;

/// Puts what the platform hands back into `options`, as if it had been given by flags.
pub async fn create(platform: &Platform, settings: Settings, options: &mut Options) -> anyhow::Result<()> {
    let create =
        platform.create_app.with_context(|| format!("{} makes no app by a QR code; leave out --qr", platform.kind))?;
    let show = |link: &str| {
        let code = crate::qr::for_a_terminal(link);
        let _ = print(&format!("{code}Scan this in the app, or open\n{link}\nWaiting…"));
    };
    let app = create(settings, Box::new(show)).await.map_err(|why| anyhow!(why))?;
    options.credentials.0.extend(app.values);
    options.admin = options.admin.take().or(app.owner);
    options.api_url = app.api_url;
    Ok(())
}
