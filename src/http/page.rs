//! The web page, served from the binary.

use axum::Router;
use axum::http::{HeaderName, HeaderValue, header};
use axum::response::Response;
use axum::routing::get;

use super::extract::Running;

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
                      manifest-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

macro_rules! files {
    ($($name:literal)*) => {
        &[$((concat!("/page/", $name), include_bytes!(concat!("page/", $name)))),*]
    };
}

const FILES: &[(&str, &[u8])] = files!(
    "main.js" "manifest.json" "icon.svg" "icon-192.png" "icon-512.png"
    "lib/api.js" "lib/dom.js" "lib/highlight.js" "lib/hunks.js" "lib/i18n.js" "lib/links.js" "lib/markdown.js"
    "lib/timing.js"
    "state/chat.js" "state/config.js" "state/connection.js" "state/drafts.js" "state/list.js" "state/login.js"
    "state/outbox.js" "state/presses.js" "state/push.js" "state/readings.js" "state/refresh.js" "state/review.js"
    "state/state.js" "state/storage.js" "state/writing.js"
    "views/audit.js" "views/buttons.js" "views/chat.js" "views/composer.js" "views/config.js" "views/controls.js"
    "views/devices.js" "views/entries.js" "views/following.js" "views/frame.js" "views/home.js" "views/overview.js"
    "views/parts.js" "views/people.js" "views/review.js" "views/sidebar.js" "views/usage.js"
    "words/en.js" "words/zh.js"
    "styles/base.css" "styles/chat.css" "styles/screens.css"
);

fn media_type(path: &str) -> &'static str {
    match path.rsplit('.').next() {
        Some("js") => "text/javascript; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("json") => "application/manifest+json",
        Some("svg") => "image/svg+xml",
        Some("png") => "image/png",
        _ => "text/html; charset=utf-8",
    }
}

/// It names every module, so that a phone fetches them at once and not import by import.
fn index() -> String {
    let link = |(path, _): &(&str, &[u8])| match path.rsplit('.').next() {
        Some("js") => format!(r#"<link rel="modulepreload" href="{path}" />"#),
        Some("css") => format!(r#"<link rel="stylesheet" href="{path}" />"#),
        _ => String::new(),
    };
    include_str!("page/index.html").replace("<!-- files -->", &FILES.iter().map(link).collect::<String>())
}

pub fn routes() -> Router<Running> {
    // A service worker looks after only what lies beside and below it.
    let worker = ("/service-worker.js", &include_bytes!("page/service-worker.js")[..]);
    let router = Router::new().route("/", get(([(header::CONTENT_TYPE, media_type("/"))], index())));
    FILES.iter().copied().chain([worker]).fold(router, |router, (path, bytes)| {
        router.route(path, get(([(header::CONTENT_TYPE, media_type(path))], bytes)))
    })
}

/// On every response, since an attachment or an error can be opened in a tab too.
pub async fn confine(mut response: Response) -> Response {
    let headers = [
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "same-origin"),
        (header::CACHE_CONTROL, "no-store"),
        (HeaderName::from_static("cross-origin-resource-policy"), "same-origin"),
    ];
    response.headers_mut().extend(headers.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}
