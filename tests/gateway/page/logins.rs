//! Logging in by link, form and QR code, and ending a login.

use reqwest::Method;
use serde_json::Value;

use super::{open, visit};
use crate::support::browser::ENTER;
use crate::support::telegram::TOKEN;
use crate::support::{Gateway, Setup};

const PUBLIC: &str = "listen = '127.0.0.1:0'\npublic_url = 'https://bot.example.com'";

async fn link_path(gateway: &Gateway) -> String {
    let link = gateway.login_link().await;
    link[link.find("/login").unwrap()..].into()
}

pub async fn cookie(gateway: &Gateway) -> String {
    let response = gateway.request(Method::GET, &link_path(gateway).await, false).send().await.unwrap();
    response.headers()["set-cookie"].to_str().unwrap().split(';').next().unwrap().into()
}

/// As the page would make it.
pub fn with_cookie(gateway: &Gateway, cookie: &str, method: Method, route: &str) -> reqwest::RequestBuilder {
    let origin = gateway.request(Method::GET, "", false).build().unwrap().url().origin().ascii_serialization();
    gateway.request(method, route, false).header("cookie", cookie).header("origin", origin)
}

async fn works(gateway: &Gateway, cookie: &str) -> bool {
    with_cookie(gateway, cookie, Method::GET, "/api/v1/gateway").send().await.unwrap().status() == 200
}

#[tokio::test]
async fn a_link_logs_in_once_and_the_login_works_from_the_page_alone() {
    let gateway = Gateway::start(Setup::default()).await;
    let link = gateway.login_link().await;
    let (origin, path) = link.split_at(link.find("/login").unwrap());
    let visit = async || gateway.request(Method::GET, path, false).send().await.unwrap().headers().clone();
    let (first, second) = (visit().await, visit().await);
    let cookie = first["set-cookie"].to_str().unwrap();
    assert!(
        cookie.contains("HttpOnly; SameSite=Strict")
            && !format!("{link}{cookie}").contains(&gateway.read("data/api_token"))
    );
    assert_eq!((second.get("set-cookie"), second["location"].to_str().unwrap()), (None, "/#expired"));
    assert!(first["content-security-policy"].to_str().unwrap().starts_with("default-src 'none'"));

    for (method, route, header, status) in [
        (Method::GET, "config", ("x", "y"), 200),
        (Method::GET, "config", ("host", "rebound.example"), 403),
        (Method::POST, "login-links", ("origin", origin), 200),
        (Method::POST, "login-links", ("origin", "http://127.0.0.1:1"), 403),
        (Method::POST, "login-links", ("origin", "null"), 403),
        (Method::POST, "login-links", ("x", "y"), 401),
    ] {
        let request = gateway.request(method, &format!("/api/v1/{route}"), false).header(header.0, header.1);
        let response = request.header("cookie", cookie.split(';').next().unwrap()).send().await.unwrap();
        assert_eq!(response.status(), status, "{header:?}");
        let body = response.text().await.unwrap();
        assert!(!body.contains("first-secret-key") && !body.contains(TOKEN));
    }
    let forged = gateway.request(Method::GET, "/api/v1/config", false).header("cookie", cookie.replace('=', "=0"));
    assert_eq!(forged.send().await.unwrap().status(), 401);
}

#[tokio::test]
async fn a_preview_does_not_use_a_link_up() {
    let gateway = Gateway::start(Setup::default()).await;
    let path = link_path(&gateway).await;
    for (method, header, logs_in) in [
        (Method::HEAD, ("user-agent", "Mozilla/5.0"), false),
        (Method::GET, ("user-agent", "TelegramBot (like TwitterBot)"), false),
        (Method::GET, ("sec-purpose", "prefetch"), false),
        (Method::GET, ("user-agent", "Mozilla/5.0"), true),
    ] {
        let response = gateway.request(method, &path, false).header(header.0, header.1).send().await.unwrap();
        assert_eq!(response.headers().contains_key("set-cookie"), logs_in, "{header:?}");
    }
}

#[tokio::test]
async fn a_login_outlasts_a_restart_and_ends_for_good() {
    let mut gateway = Gateway::start(Setup::default()).await;
    let (first, second, third) = (cookie(&gateway).await, cookie(&gateway).await, cookie(&gateway).await);
    gateway.ok(&["backup", "before.jsonl"]).await;
    let mut stream =
        with_cookie(&gateway, &first, Method::GET, "/api/v1/conversations/web:a/events").send().await.unwrap();
    with_cookie(&gateway, &first, Method::DELETE, "/login").send().await.unwrap().error_for_status().unwrap();
    while stream.chunk().await.unwrap().is_some() {}

    let logins: Value =
        with_cookie(&gateway, &second, Method::GET, "/api/v1/logins").send().await.unwrap().json().await.unwrap();
    let own = logins["logins"].as_array().unwrap().iter().find(|login| login["current"] == true).unwrap();
    let id = &own["id"].as_str().unwrap()[..8];
    assert!(gateway.ok(&["logins"]).await.contains(id));
    gateway.ok(&["logins", "revoke", &id.to_uppercase()]).await;
    gateway.fails(&["logins", "revoke", id], "no login has the id").await;
    gateway.crash().await;
    assert_eq!(
        [works(&gateway, &first).await, works(&gateway, &second).await, works(&gateway, &third).await],
        [false, false, true]
    );
    assert!(gateway.files_with("data", &third["threadline=".len()..]).is_empty());

    gateway.kill().await;
    gateway.ok(&["restore", "before.jsonl", "--force"]).await;
    gateway.run().await;
    assert!(!works(&gateway, &first).await);
    let fourth = cookie(&gateway).await;
    gateway.edit("[server]", "[server]\napi_token = 'another-token-altogether'").await;
    assert!(!works(&gateway, &fourth).await);
    gateway.edit("api_token = 'another-token-altogether'", "").await;
    assert!(!works(&gateway, &fourth).await);
}

#[tokio::test]
async fn an_admin_can_log_in_and_out_while_the_store_refuses_writes() {
    let gateway = Gateway::start(Setup::default()).await;
    let path = link_path(&gateway).await;
    gateway.refuse_writes(true);
    let response = gateway.request(Method::GET, &path, false).send().await.unwrap();
    let cookie = response.headers()["set-cookie"].to_str().unwrap().split(';').next().unwrap();
    assert!(works(&gateway, cookie).await);
    assert_eq!(with_cookie(&gateway, cookie, Method::DELETE, "/login").send().await.unwrap().status(), 503);
    assert!(!works(&gateway, cookie).await);
}

#[tokio::test]
#[ignore = "needs Chromium: run tests/run-real"]
async fn a_revoked_browser_is_logged_out_at_once_and_keeps_its_draft() {
    let (gateway, phone, _network) = open(Setup::default()).await;
    phone.keys("textarea", "half typed").await;
    let (desk, _network) = visit(&gateway).await;
    desk.click("Devices").await;
    desk.click("Revoke").await;
    desk.click("End it").await;
    phone.sees(".login", "This login has ended").await;

    phone.keys("#token", &format!("wrong{ENTER}")).await;
    phone.sees(".problem", "neither the API token").await;
    phone.keys("#token", &format!("{}{}{ENTER}", "\u{e003}".repeat(5), gateway.read("data/api_token"))).await;
    phone.sees("textarea", "half typed").await;

    let copied = format!("threadline={}", desk.client.get_named_cookie("threadline").await.unwrap().value());
    assert!(works(&gateway, &copied).await);
    desk.click("Log out").await;
    desk.sees(".login", "Log in").await;
    assert!(!works(&gateway, &copied).await);
}

fn scan(gateway: &Gateway, name: &str, picture: &[u8]) -> String {
    std::fs::write(gateway.path(name), picture).unwrap();
    let output =
        std::process::Command::new("zbarimg").args(["--quiet", "--raw", "--nodbus"]).arg(gateway.path(name)).output();
    String::from_utf8(output.unwrap().stdout).unwrap().trim().into()
}

#[tokio::test]
#[ignore = "needs Chromium: run tests/run-real"]
async fn the_qr_codes_of_the_page_and_the_terminal_log_a_phone_in() {
    let (gateway, page, network) = open(Setup::default()).await;
    page.click("Devices").await;
    page.click("Show a QR code").await;
    page.sees("dialog", "Set public_url").await;
    page.click("Close").await;
    gateway.edit("listen = '127.0.0.1:0'", PUBLIC).await;
    page.click("Show a QR code").await;
    page.sees("dialog", "It logs in once").await;
    let on_the_page = scan(&gateway, "page.png", &page.client.screenshot().await.unwrap());

    // Each character is two squares, one above the other.
    let (_, _, printed) = gateway.cli(&["open"], "").await;
    let lines: Vec<_> =
        printed.lines().filter_map(|line| line.strip_prefix("\x1b[30;107m")?.strip_suffix("\x1b[0m")).collect();
    let half = |line: &str, dark: char| {
        line.chars().map(|c| if c == dark || c == '█' { "1111" } else { "0000" }).collect::<String>().repeat(4)
    };
    let pixels: String = lines.iter().map(|line| half(line, '▀') + &half(line, '▄')).collect();
    let in_the_terminal = scan(
        &gateway,
        "terminal.pbm",
        format!("P1 {} {}\n{pixels}", 4 * lines[0].chars().count(), 8 * lines.len()).as_bytes(),
    );

    for link in [on_the_page, in_the_terminal] {
        let code = link.strip_prefix("https://bot.example.com/login?code=").unwrap();
        page.client.delete_all_cookies().await.unwrap();
        // Where a browser is sent that was taken for a preview.
        page.new_tab(&format!("{}/#code={code}", network.url)).await;
        page.sees("h1", "Home").await;
    }
}
