//! Verifies and decrypts a request to the webhook.

use aes::Aes256;
use base64::prelude::{BASE64_STANDARD, Engine};
use cbc::cipher::block_padding::Pkcs7;
use cbc::cipher::{BlockModeDecrypt, KeyIvInit};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::hook::{Hook, same_secret, sha256_hex};
use crate::json::Loose;

/// The last redelivery comes after about seven hours, and may bear the first signature.
const WINDOW_SECONDS: u64 = 8 * 3600;

/// The event, if it is Feishu's. `key` is empty if the app has no Encrypt Key, and then nothing is signed.
pub(super) fn open(hook: Hook<'_>, token: &str, key: &str, now: u64) -> Option<Value> {
    let body: Value = serde_json::from_slice(hook.body).ok()?;
    let event = match body["encrypt"].as_str() {
        Some(encrypted) => decrypt(encrypted, key)?,
        None => body,
    };
    let given = event["header"]["token"].as_str().unwrap_or(event["token"].text());
    let signed = key.is_empty() || challenge(&event).is_some() || is_signed(hook, key, now);
    (same_secret(given, token) && signed).then_some(event)
}

/// The reply, if `event` is the console's check of the URL.
pub(super) fn challenge(event: &Value) -> Option<Value> {
    (event["type"] == "url_verification").then(|| json!({"challenge": event["challenge"]}))
}

fn is_signed(hook: Hook<'_>, key: &str, now: u64) -> bool {
    let (time, nonce) = (hook.header("x-lark-request-timestamp"), hook.header("x-lark-request-nonce"));
    // Callbacks are not known to count in seconds, so only what looks like seconds can be too old.
    let stale = time.len() == 10 && time.parse().is_ok_and(|time| now.abs_diff(time) > WINDOW_SECONDS);
    let signature = sha256_hex(&[time.as_bytes(), nonce.as_bytes(), key.as_bytes(), hook.body]);
    same_secret(hook.header("x-lark-signature"), &signature) && !stale
}

fn decrypt(encrypted: &str, key: &str) -> Option<Value> {
    let bytes = BASE64_STANDARD.decode(encrypted).ok()?;
    let (iv, blocks) = bytes.split_at_checked(16)?;
    let cipher = cbc::Decryptor::<Aes256>::new_from_slices(&Sha256::digest(key), iv).ok()?;
    serde_json::from_slice(&cipher.decrypt_padded_vec::<Pkcs7>(blocks).ok()?).ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::vectors;

    #[test]
    fn webhook_vectors() {
        let file = vectors::load(include_str!("vectors/webhook.json"));
        for case in file["cases"].items() {
            let (headers, expect) = (vectors::headers(case), &case["expect"]);
            let hook = Hook { headers: &headers, body: case["body"].text().as_bytes() };
            let at = |later| {
                open(hook, file["verification_token"].text(), case["encrypt_key"].text(), file["now_s"].count() + later)
            };
            assert_eq!(at(0), (expect["accept"] == true).then(|| expect["plaintext"].inner()), "{}", case["name"]);
            if let Some(reply) = at(0).as_ref().and_then(challenge) {
                assert_eq!(reply, expect["response_json"]);
            } else if case["encrypt_key"].is_string() {
                assert_eq!((at(7 * 3600 + 400), at(9 * 3600)), (at(0), None));
            }
        }
    }
}
