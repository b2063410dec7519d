//! The web page, served from the binary.

use axum::Router;
use axum::http::{HeaderName, HeaderValue, header};
use axum::response::Response;
use axum::routing::get;

use super::extract::Running;

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
                      base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

macro_rules! modules {
    ($($name:literal)*) => {
        [$((concat!("/page/", $name, ".js"), "text/javascript; charset=utf-8", include_str!(concat!("page/", $name, ".js")))),*]
    };
}

pub fn routes() -> Router<Running> {
    let others = [
        ("/", "text/html; charset=utf-8", include_str!("page/index.html")),
        ("/page/style.css", "text/css; charset=utf-8", include_str!("page/style.css")),
        ("/page/icon.svg", "image/svg+xml", include_str!("page/icon.svg")),
    ];
    let modules = modules!("api" "chart" "chat" "composer" "config" "dom" "entries" "highlight" "i18n" "main" "outbox" "overview" "sidebar");
    let files = others.into_iter().chain(modules);
    files.fold(Router::new(), |router, (path, kind, text)| {
        router.route(path, get(([(header::CONTENT_TYPE, kind)], text)))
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
