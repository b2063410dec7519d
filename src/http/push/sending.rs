//! One encrypted message to one browser's push service: RFC 8030, with RFC 8291's encryption and RFC 8292's signature.

use std::time::Duration;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use jiff::{SignedDuration, Timestamp};
use p256::ecdsa::signature::Signer;
use p256::ecdsa::{Signature, SigningKey};
use reqwest::header::{AUTHORIZATION, CONTENT_ENCODING, CONTENT_TYPE, RETRY_AFTER};
use reqwest::{Client, Response, Url};
use serde_json::json;
use threadline_channels::{backoff, describe_error};
use tokio::sync::{OnceCell, Semaphore};
use web_push_native::Auth;

use super::messages::Message;
use crate::http::extract::Running;
use crate::http::logins::api_token;
use crate::model::{PushTarget, digest};

const ATTEMPTS: u32 = 4;
const TIMEOUT: Duration = Duration::from_secs(10);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// How long a push service keeps a message for a phone that is off.
const KEPT_SECONDS: u32 = 12 * 3600;
const SIGNATURE_LIFE: SignedDuration = SignedDuration::from_hours(12);

/// It comes of the API token, as the logins do, so nothing more has to be kept.
fn signing_key(running: &Running) -> Result<SigningKey, String> {
    use sha2::Digest;
    let seed = digest(&[api_token(&running.manager.config()), "push", &running.manager.store.salt.to_string()]);
    SigningKey::from_slice(&sha2::Sha256::digest(seed)).map_err(|error| error.to_string())
}

/// What a browser subscribes with.
pub fn public_key(running: &Running) -> Result<String, String> {
    Ok(BASE64.encode(signing_key(running)?.verifying_key().to_encoded_point(false)))
}

fn authorization(running: &Running, endpoint: &Url) -> Result<String, String> {
    // Push services insist on a contact, and Apple's refuses one on localhost.
    let contact = running.manager.config().server.public_url.clone().filter(|url| url.starts_with("https://"));
    let claims = json!({
        "aud": endpoint.origin().ascii_serialization(),
        "exp": (Timestamp::now() + SIGNATURE_LIFE).as_second(),
        "sub": contact.unwrap_or("mailto:threadline@example.com".into()),
    });
    let signed = format!("{}.{}", BASE64.encode(r#"{"typ":"JWT","alg":"ES256"}"#), BASE64.encode(claims.to_string()));
    let signature: Signature = signing_key(running)?.sign(signed.as_bytes());
    Ok(format!("vapid t={signed}.{}, k={}", BASE64.encode(signature.to_bytes()), public_key(running)?))
}

/// The target's address and keys, if they can be used.
pub fn read(target: &PushTarget) -> Result<(Url, p256::PublicKey, Auth), String> {
    let is_safe = |url: &Url| url.scheme() == "https" || url.scheme() == "http" && url.host_str() == Some("127.0.0.1");
    let url = Url::parse(&target.endpoint).ok().filter(is_safe).ok_or("`endpoint` should be an https URL")?;
    let bytes = |text: &str| BASE64.decode(text.trim_end_matches('=')).unwrap_or_default();
    let key = p256::PublicKey::from_sec1_bytes(&bytes(&target.public_key)).map_err(|_| "`p256dh` is no P-256 key")?;
    Ok((url, key, Auth::from_exact_iter(bytes(&target.auth_secret)).ok_or("`auth` should be 16 bytes")?))
}

/// One attempt. An error has no URL in it, since that is the browser's secret.
async fn post(running: &Running, target: &PushTarget, message: &Message) -> Result<Response, String> {
    static CLIENT: OnceCell<Client> = OnceCell::const_new();
    static AT_ONCE: Semaphore = Semaphore::const_new(8);
    let build = async || Client::builder().timeout(TIMEOUT).redirect(reqwest::redirect::Policy::none()).build();
    let (client, (url, key, auth)) = (CLIENT.get_or_try_init(build).await.map_err(describe_error)?, read(target)?);
    let _turn = AT_ONCE.acquire().await;
    let body =
        web_push_native::encrypt(json!(message).to_string().into(), &key, &auth).map_err(|error| error.to_string())?;
    let topic = digest(&[
        message.chat.as_ref().map_or("", |chat| chat.as_str()),
        &target.auth_secret,
        &message.urgent.to_string(),
    ]);
    let request = client
        .post(url.clone())
        .header(AUTHORIZATION, authorization(running, &url)?)
        .header(CONTENT_ENCODING, "aes128gcm")
        .header(CONTENT_TYPE, "application/octet-stream")
        .header("ttl", KEPT_SECONDS)
        .header("urgency", if message.urgent { "high" } else { "normal" })
        .header("topic", topic);
    request.body(body).send().await.map_err(describe_error)
}

/// Tries a few times, and notes in the login how it went. A subscription that is gone is forgotten.
pub async fn deliver(running: &Running, login: &str, target: &PushTarget, message: &Message) -> Result<(), String> {
    let (mut outcome, mut is_gone) = (Ok(()), false);
    for attempt in (1..=ATTEMPTS).take_while(|_| running.logins.get(login).is_some()) {
        let response = post(running, target, message).await;
        let status = response.as_ref().ok().map(|response| response.status().as_u16());
        let asked = response
            .as_ref()
            .ok()
            .and_then(|response| response.headers().get(RETRY_AFTER)?.to_str().ok()?.parse().ok());
        is_gone = matches!(status, Some(404 | 410));
        outcome = response.and_then(|response| match response.status() {
            status if status.is_success() => Ok(()),
            status => Err(format!("the push service answered {status}")),
        });
        // Whoever has asked for a test is waiting for the outcome.
        if !matches!(status, None | Some(429 | 500..)) || attempt == ATTEMPTS || message.chat.is_none() {
            break;
        }
        tokio::time::sleep(asked.map_or(backoff(attempt + 2), Duration::from_secs).min(LONGEST_PAUSE)).await;
    }
    let error = outcome.clone().err().inspect(|why| tracing::warn!("a notification was not pushed: {why}"));
    if error != target.error || is_gone {
        let note = |own: &mut crate::model::Login| {
            if own.push.as_ref().is_some_and(|now| now.endpoint == target.endpoint) {
                own.push = (!is_gone).then(|| PushTarget { error, ..target.clone() });
            }
        };
        let _ = running.logins.change(login, note).await;
    }
    outcome
}
