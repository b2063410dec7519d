//! Files in and out.

use aes::Aes256;
use base64::prelude::{BASE64_STANDARD, Engine};
use cbc::cipher::block_padding::NoPadding;
use cbc::cipher::{BlockModeDecrypt, KeyIvInit};
use md5::{Digest, Md5};
use percent_encoding::percent_decode;
use reqwest::header::CONTENT_DISPOSITION;
use serde_json::json;

use super::client::WeCom;
use super::connection::new_id;
use crate::inbound::{Download, RemoteFile};
use crate::json::Loose;
use crate::net::FILE_TIMEOUT;
use crate::outbound::{SendError, Upload};

const CHUNK: usize = 512 << 10;
/// Twice the cipher's block, so the usual unpadding fails.
const LONGEST_PADDING: usize = 32;

impl WeCom {
    pub(super) async fn fetch(&self, file: &RemoteFile) -> Result<Download, SendError> {
        let (key, url) = file.handle.split_once(' ').unwrap_or_default();
        let response = self.http.send(self.http.client.get(url).timeout(FILE_TIMEOUT)).await?;
        let name = response.headers().get(CONTENT_DISPOSITION).and_then(|header| file_name(header.as_bytes()));
        let decrypted =
            |bytes: Vec<u8>| decrypt(&bytes, key).ok_or(SendError::Permanent("it cannot be decrypted".into()));
        Ok(Download { name, bytes: self.http.file(response).await?.map(decrypted).transpose()? })
    }

    /// Returns the media id. `kind` is `image` or `file`.
    pub(super) async fn upload(&self, kind: &str, upload: &Upload<'_>) -> Result<String, SendError> {
        let md5: String = Md5::digest(upload.bytes).iter().map(|byte| format!("{byte:02x}")).collect();
        let chunks = upload.bytes.chunks(CHUNK);
        let about = json!({"type": kind, "filename": upload.name, "total_size": upload.bytes.len(), "total_chunks": chunks.len(), "md5": md5});
        let id = self.request("aibot_upload_media_init", &new_id(), about).await?["upload_id"].text().to_owned();
        for (index, chunk) in chunks.enumerate() {
            let chunk = json!({"upload_id": id, "chunk_index": index, "base64_data": BASE64_STANDARD.encode(chunk)});
            self.request("aibot_upload_media_chunk", &new_id(), chunk).await?;
        }
        Ok(self.request("aibot_upload_media_finish", &new_id(), json!({"upload_id": id})).await?["media_id"]
            .text()
            .into())
    }
}

fn file_name(header: &[u8]) -> Option<String> {
    let header = String::from_utf8_lossy(header);
    let value = |lead| header.split(';').find_map(|field| field.trim().strip_prefix(lead));
    let name = value("filename*=").and_then(|name| name.splitn(3, '\'').nth(2)).or(value("filename="))?;
    Some(percent_decode(name.trim_matches('"').as_bytes()).decode_utf8_lossy().into())
}

fn decrypt(bytes: &[u8], key: &str) -> Option<Vec<u8>> {
    // WeCom's keys can have stray bits in their last character.
    let lenient = base64::engine::GeneralPurpose::new(
        &base64::alphabet::STANDARD,
        base64::engine::general_purpose::NO_PAD.with_decode_allow_trailing_bits(true),
    );
    let key = lenient.decode(key.trim_end_matches('=')).ok()?;
    let cipher = cbc::Decryptor::<Aes256>::new_from_slices(&key, key.get(..16)?).ok()?;
    let mut plain = cipher.decrypt_padded_vec::<NoPadding>(bytes).ok()?;
    let padding = *plain.last().filter(|count| (1..=LONGEST_PADDING).contains(&usize::from(**count)))?;
    let end = plain.len().checked_sub(padding.into())?;
    let is_padded = plain.drain(end..).all(|byte| byte == padding);
    is_padded.then_some(plain)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_decrypts_and_has_its_name() {
        let hex = "cb81c1c41559addf91999d53bc4dc3956c54acd53515bfecf6cf89e716ecbc7d";
        let bytes: Vec<_> =
            (0..hex.len()).step_by(2).map(|at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap()).collect();
        let key = "AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8";
        assert_eq!((decrypt(&bytes, key), decrypt(&bytes[..16], key)), (Some(b"hello".into()), None));
        assert_eq!(file_name(b"attachment; filename=\"a.txt\"; filename*=UTF-8''%E6%8A%A5.txt").unwrap(), "报.txt");
    }
}
