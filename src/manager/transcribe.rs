//! Voice notes to text, by an OpenAI-compatible `/audio/transcriptions`.

use std::time::Duration;

use reqwest::multipart::{Form, Part};
use secrecy::ExposeSecret;
use serde_json::Value;
use threadline_channels::describe_error;

use crate::config::Transcription;
use crate::runtime::openai::{client_for, endpoint, error_text, start_of};

const TIMEOUT: Duration = Duration::from_secs(120);
const LARGEST_REPLY: usize = 1 << 20;

pub(super) async fn transcribe(server: &Transcription, name: &str, audio: Vec<u8>) -> Result<String, String> {
    let form =
        Form::new().text("model", server.model.clone()).part("file", Part::bytes(audio).file_name(name.to_owned()));
    let form = server.language.iter().fold(form, |form, language| form.text("language", language.clone()));
    let request = client_for(&server.base_url)?.post(endpoint(&server.base_url, "/audio/transcriptions"));
    let request = server.api_key.iter().fold(request, |request, key| request.bearer_auth(key.expose_secret()));
    let response = request.multipart(form).timeout(TIMEOUT).send().await.map_err(describe_error)?;
    let status = response.status().as_u16();
    let reply: Value = serde_json::from_slice(&start_of(response, LARGEST_REPLY).await).unwrap_or_default();
    match reply["text"].as_str() {
        Some(text) if status == 200 => Ok(text.trim().into()),
        _ => Err(format!("the transcription server says HTTP {status}: {}", error_text(&reply))),
    }
}
