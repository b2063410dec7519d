//! The signatures of HTTP callbacks. Neither covers the body.

use base64::prelude::{BASE64_STANDARD, Engine};
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use crate::hook::{Hook, same_secret};

const WINDOW_MS: u64 = 3_600_000;

pub(super) fn from_robot(hook: Hook<'_>, secret: &str, now: u64) -> bool {
    let time = hook.header("timestamp");
    is_recent(time, now) && is_signature(hook.header("sign"), secret, &format!("{time}\n{secret}"))
}

pub(super) fn from_card(hook: Hook<'_>, secret: &str, now: u64) -> bool {
    let time = hook.header("x-ddpaas-signature-timestamp");
    is_recent(time, now) && is_signature(hook.header("x-ddpaas-signature"), secret, time)
}

fn is_recent(time: &str, now: u64) -> bool {
    time.parse().is_ok_and(|time| now.abs_diff(time) <= WINDOW_MS)
}

fn is_signature(given: &str, secret: &str, message: &str) -> bool {
    Hmac::<Sha256>::new_from_slice(secret.as_bytes())
        .is_ok_and(|mac| same_secret(given, &BASE64_STANDARD.encode(mac.chain_update(message).finalize().into_bytes())))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Loose, vectors};

    #[test]
    fn signature_vectors() {
        let file = vectors::load(include_str!("vectors/signature.json"));
        for case in file["cases"].items() {
            let (hook, now) = (Hook { headers: &vectors::headers(case), body: &[] }, file["now_ms"].count());
            let accepted = match case["kind"].text() {
                "robot" => from_robot(hook, file["client_secret"].text(), now),
                _ => from_card(hook, file["card_api_secret"].text(), now),
            };
            assert_eq!(accepted, case["expect"]["accept"] == true, "{}", case["name"]);
        }
    }
}
