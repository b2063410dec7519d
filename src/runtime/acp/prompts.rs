//! A turn, from its prompt to its end.

use serde_json::{Value, json};

use super::opening::failure;
use super::state::{Acp, AgentSession, Purpose, Turn};
use super::wire::PromptResult;
use crate::config::AcpAgent;
use crate::model::{Attachment, Outcome, Phase, Prompt, Reading, Report, TurnKind, Usage, Warning};
use crate::runtime::codec::Out;
use crate::runtime::interface::SessionKey;
use crate::runtime::rpc::RpcError;
use crate::text::for_model;

impl Acp {
    pub(super) fn prompt(
        &mut self,
        key: &SessionKey,
        Prompt { kind, text: prompt, attachments, .. }: Prompt,
        out: &mut Out,
    ) {
        let Some(session) = self.sessions.get_mut(key) else { return };
        let (run, instructions) = (session.opening.run, &session.opening.identity.instructions);
        let mut text = prompt.clone();
        if kind == TurnKind::Regular {
            if let Some(earlier) = session.unanswered.take().filter(|earlier| *earlier != prompt) {
                text = for_model::unanswered(&earlier, &text);
            }
            if !session.instructed && !instructions.is_empty() {
                text = for_model::instructions(instructions, &text);
            }
            // Agents run a prompt that begins so as a command, even after white space. This character is none.
            if text.trim_start().starts_with(['/', '$']) {
                text.insert(0, '\u{200b}');
            }
        }
        let takes_images = self.capabilities.iter().flatten().any(|can| can.prompt_capabilities.image);
        let files = attachments.iter().map(|file| attachment(file, takes_images, self.agent));
        let prompt_blocks: Value = [json!({"type": "text", "text": for_model::with_paths(&text, &attachments)})]
            .into_iter()
            .chain(files)
            .collect();
        let params = json!({"sessionId": session.id, "prompt": prompt_blocks});
        self.rpc.request(out, "session/prompt", params, Purpose::Prompt(key.clone()));
        out.report(key, run, Report::Bound(session.id.clone()));
        out.report(key, run, Report::Measured(Reading::Model(session.model.clone())));
        session.attached.extend(attachments.iter().map(|file| file.path().to_owned()));
        // A prompt cancels a turn that the agent has just begun by itself.
        if let Some(own) = session.turn.replace(Turn::new(run, Some(prompt))) {
            out.report(key, own.run, Report::Ended(Outcome::Completed));
        }
        (session.prompted, session.side.stopped) =
            (Some((session.opening.actor.clone(), session.opening.permissions)), false);
    }
}

impl AgentSession {
    pub(super) fn finish(
        &mut self,
        key: &SessionKey,
        result: Result<PromptResult, RpcError>,
        commands: &[String],
        out: &mut Out,
    ) {
        let Some(Turn { run, prompt, text, usage, cancelled, .. }) = self.turn.take() else { return };
        self.cancel_requests(key, false, out);
        self.tools.clear();
        self.side.stop_next_listed = cancelled;
        let mut report = |report| out.report(key, run, report);
        report(Report::Offers(commands.to_vec()));
        let stated = result.as_ref().ok().and_then(|response| response.usage.as_ref());
        report(Report::Used(stated.map_or(usage, |used| Usage {
            input_tokens: used.input_tokens,
            output_tokens: used.output_tokens,
            cost_usd: None,
        })));
        let outcome = match result.map(|response| response.stop_reason) {
            Ok(reason) if reason == "cancelled" => Outcome::Stopped,
            Err(_) if cancelled => Outcome::Stopped,
            Ok(reason) => {
                report(Report::Said(text, Phase::Unknown));
                match reason.as_str() {
                    "max_tokens" | "max_turn_requests" => report(Report::Warning(Warning::CutShort)),
                    "refusal" => report(Report::Warning(Warning::FromAgent("the model has refused to go on".into()))),
                    _ => {}
                }
                Outcome::Completed
            }
            Err(error) => {
                report(Report::Said(text, Phase::Commentary));
                Outcome::Failed(failure(error, crate::runtime::model_errors::failure))
            }
        };
        if let Some(prompt) = prompt {
            self.instructed |= outcome == Outcome::Completed;
            self.unanswered = (outcome != Outcome::Completed).then_some(prompt);
        }
        report(Report::Ended(outcome));
        if std::mem::take(&mut self.side.own_turn_waits) {
            self.begin_own_turn(key, out);
        }
    }
}

/// An agent may refuse to read outside its workspace, so a picture goes in the prompt where the agent takes that.
fn attachment(file: &Attachment, takes_images: bool, agent: AcpAgent) -> Value {
    // These two take what follows `file://` for a path, with no decoding.
    let encoded =
        reqwest::Url::from_file_path(file.path()).ok().filter(|_| !matches!(agent, AcpAgent::Gemini | AcpAgent::Qwen));
    let uri = encoded.map_or_else(|| format!("file://{}", file.path().display()), String::from);
    if let Some((media_type, data)) = file.as_image().filter(|_| takes_images) {
        return json!({"type": "image", "mimeType": media_type, "data": data});
    }
    json!({"type": "resource_link", "uri": uri, "name": file.name})
}
