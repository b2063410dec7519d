//! What is known of the running turn and is not worth a commit: what it is doing, and what the agent has said.

use std::mem::take;
use std::sync::Arc;

use jiff::Timestamp;

use super::tool_outputs::OpenTools;
use crate::conversation::context::Context;
use crate::model::{
    Activity, Actor, Allowance, Body, Button, Buttons, Draft, Ending, Gauges, Label, MAX_ANSWER_BYTES, Notice,
    Outgoing, Phase, Place, Post, Reading, Report, Role, Run, Shape, TurnNotice, Typed, Usage, Warning, is_stop_word,
    shape_of, snippet,
};
use crate::text::for_model;

/// How much of the streamed text a preview shows, in bytes.
const PREVIEW_BYTES: usize = 32 << 10;
/// Longer commentary is content that the person should keep, not narration for the preview.
const LONGEST_NARRATION: usize = 400;
const MAX_SUGGESTIONS: usize = 10;
/// A longer id could not be passed on a command line, and would fail every later turn.
pub(super) const LONGEST_RUNTIME_ID: usize = 1000;

#[derive(Clone, Default)]
pub struct Live {
    pub(super) activity: Activity,
    pub(super) heard_at: Option<Timestamp>,
    pub(super) usage: Usage,
    /// Beyond `usage`, and not yet final.
    pub(super) using: Usage,
    /// A final answer has been shown, so waiting mail is for the next turn.
    pub(super) mail_waits: bool,
    /// The model's last response called a tool of the gateway's, and how many responses have so far.
    pub(super) called: bool,
    pub(super) steps: u32,
    /// A turn that the runtime began by itself while the slot was taken, and whom it acts for.
    pub(super) own_turn: Option<(Run, Actor)>,
    /// Whose messages and mail the agent has read in this turn, the latest last. It is empty while only the
    /// turn's own actor has spoken.
    pub(super) authors: Vec<Actor>,
    /// The warnings that this turn has had.
    pub(super) warned: Vec<Warning>,
    /// They belong to the answer that comes next.
    pub(super) server_fields: serde_json::Value,
    /// Its answer is not whole, so `/continue` is for this turn.
    pub(super) cut_short: bool,
    /// Where the turn stands in the agent's history.
    pub(super) place: Option<Place>,
    pub(super) carried_recap: bool,
    pub(super) tools: OpenTools,
    pub(super) gauges: Gauges,
    pub(super) allowance: Option<Allowance>,
    /// The agent has forgotten the turns that were undone before this one.
    pub(super) rewound: bool,
    streamed: Arc<String>,
    pub(super) streamed_is_recorded: bool,
    /// What has been recorded of the streamed text, once the turn has broken off.
    unfinished: Arc<str>,
    /// The latest text, kept until it is clear whether it is the answer or leads up to a tool call.
    held: Option<(Arc<String>, Phase)>,
    answered: bool,
    /// In a task: its answer, or why it has none.
    result: Arc<str>,
}

impl Live {
    pub(super) fn note_authors<'a>(&mut self, opener: &Actor, read: impl Iterator<Item = &'a Draft>) {
        for draft in read {
            if self.authors.is_empty() && draft.actor == *opener {
                continue;
            }
            self.authors.retain(|author| *author != draft.actor);
            self.authors.push(draft.actor.clone());
        }
    }

    pub(super) fn starting(activity: Activity, now: Timestamp) -> Self {
        Self { activity, heard_at: Some(now), ..Self::default() }
    }

    /// Takes a report that is not worth a commit. Returns `false` for any other, which takes a step.
    pub fn preview(&mut self, report: &Report, now: Timestamp) -> bool {
        match report {
            Report::Alive => {}
            Report::Delta(text) => self.stream(text),
            Report::Measured(Reading::Model(name)) => {
                self.gauges.model = Some(snippet(name, 200)).filter(|name| !name.is_empty())
            }
            Report::Measured(Reading::Context(fill)) => self.gauges.context = Some(*fill).filter(|fill| fill.size > 0),
            Report::Measured(Reading::Allowance(allowance)) => self.allowance = Some(*allowance),
            Report::Marked(id) if id.len() > LONGEST_RUNTIME_ID => {}
            Report::Marked(id) => {
                self.place.get_or_insert_with(|| Place { first: id.clone(), last: String::new() }).last = id.clone()
            }
            _ => return false,
        }
        self.heard_at = Some(now);
        true
    }

    fn stream(&mut self, text: &str) {
        if std::mem::replace(&mut self.activity, Activity::Writing) != Activity::Writing {
            (self.streamed, self.streamed_is_recorded) = Default::default();
        }
        let streamed = Arc::make_mut(&mut self.streamed);
        streamed.push_str(text);
        if streamed.len() > MAX_ANSWER_BYTES {
            streamed.drain(..streamed.ceil_char_boundary(streamed.len() - MAX_ANSWER_BYTES / 2));
        }
    }

    pub(super) fn streamed(&self) -> &str {
        &self.streamed[self.streamed.ceil_char_boundary(self.streamed.len().saturating_sub(PREVIEW_BYTES))..]
    }

    /// People have read the text as it came, so the transcript keeps it.
    fn keep_unfinished(&mut self, cx: &mut Context) {
        let text = cx.policy.secrets.redact_cut_off(self.streamed.trim()).into_inner();
        if self.activity == Activity::Writing && self.unfinished.is_empty() && !text.is_empty() {
            self.settle_text(false, cx);
            self.unfinished = text.as_str().into();
            cx.out.note(Role::Unfinished, Body::Markdown(text));
        }
    }

    pub(super) fn hear(&mut self, text: String, phase: Phase, cx: &mut Context) {
        if text.trim().is_empty() {
            return;
        }
        self.activity = Activity::Thinking;
        self.mail_waits |= phase != Phase::Commentary;
        match &mut self.held {
            Some((held, Phase::Unknown)) if phase == Phase::Unknown && held.len() < MAX_ANSWER_BYTES => {
                Arc::make_mut(held).extend(["\n\n", &text]);
            }
            _ => {
                self.settle_text(false, cx);
                self.held = Some((Arc::new(text), phase));
            }
        }
    }

    pub(super) fn take_held(&mut self) -> Option<String> {
        self.held.take().map(|(text, _)| Arc::unwrap_or_clone(text))
    }

    /// Lets go of the held text: as an answer if it was called one or nothing follows it, else as commentary.
    pub(super) fn settle_text(&mut self, nothing_follows: bool, cx: &mut Context) {
        let is_answer = nothing_follows || matches!(self.held, Some((_, Phase::Final)));
        self.streamed_is_recorded |= self.held.is_some() && self.activity != Activity::Writing;
        match self.take_held() {
            Some(text) if is_answer => self.give_answer(text, Vec::new(), cx),
            // An interrupted agent says once more what it has streamed. A chat has not had that yet.
            Some(text)
                if !self.unfinished.is_empty()
                    && text.trim().starts_with(&*self.unfinished)
                    && text.len() <= MAX_ANSWER_BYTES =>
            {
                let rest = text.trim()[self.unfinished.len()..].trim().to_owned();
                (!rest.is_empty()).then(|| cx.out.note(Role::Unfinished, Body::Markdown(rest)));
                if text.chars().nth(LONGEST_NARRATION).is_some() {
                    cx.out.send(Outgoing::Post(Post { silent: true, ..Post::new(Body::Markdown(text)) }));
                }
            }
            Some(text) if text.chars().nth(LONGEST_NARRATION).is_some() => {
                publish_within_limit(Role::Commentary, text, Vec::new(), cx)
            }
            Some(text) => cx.out.note(Role::Commentary, Body::Markdown(text)),
            None => {}
        }
    }

    /// Records the held text as the answer, and sends nothing: the agent that started this task will report it.
    pub(super) fn keep_answer_for_agent(&mut self, cx: &mut Context) {
        if let Some(mut text) = self.take_held() {
            text.truncate(text.floor_char_boundary(MAX_ANSWER_BYTES));
            (self.result, self.answered) = (text.as_str().into(), true);
            cx.out.note(Role::Assistant, Body::Markdown(text));
            cx.out.add_server_fields(self.server_fields.take());
        }
    }

    /// A button sends its label as a prompt, so a label that would be read as a command gets none.
    pub(super) fn suggest(&mut self, replies: Vec<String>, cx: &mut Context) {
        let harmless =
            |reply: &String| !reply.is_empty() && shape_of(reply) == Shape::Prompt(reply) && !is_stop_word(reply);
        let button = |reply: String| Button { label: Label::Text(reply.clone()), sends: Typed::Text(reply) };
        if let Some(text) = self.take_held() {
            let buttons = replies.into_iter().filter(harmless).map(button).filter(Button::fits);
            self.give_answer(text, buttons.take(MAX_SUGGESTIONS).map(|button| vec![button]).collect(), cx);
        }
    }

    fn give_answer(&mut self, text: String, buttons: Buttons, cx: &mut Context) {
        self.answered = true;
        self.streamed = Arc::default();
        self.show_answer(text, buttons, cx);
        cx.out.add_server_fields(self.server_fields.take());
    }

    pub(super) fn show_answer(&mut self, text: String, buttons: Buttons, cx: &mut Context) {
        if cx.policy.id.task().is_some() {
            self.result = text.as_str().into();
        }
        publish_within_limit(Role::Assistant, text, buttons, cx);
    }

    /// Returns whether the model has answered since this was last asked.
    pub(super) fn take_answered(&mut self) -> bool {
        take(&mut self.answered)
    }

    /// Says that the running turn will not complete.
    pub(super) fn announce(&mut self, ending: Ending, notice: impl Into<Notice>, buttons: Buttons, cx: &mut Context) {
        let notice = notice.into();
        self.keep_unfinished(cx);
        if cx.policy.id.task().is_some() {
            self.result = for_model::notice(&notice).into();
        }
        cx.out.publish(Role::Notice, Post { buttons, ..Post::notice(notice) }, Some(ending));
    }

    pub(super) fn result(&self) -> &str {
        &self.result
    }
}

fn publish_within_limit(role: Role, mut text: String, buttons: Buttons, cx: &mut Context) {
    let cut = text.len() > MAX_ANSWER_BYTES;
    text.truncate(text.floor_char_boundary(MAX_ANSWER_BYTES));
    cx.out.publish(role, Post { buttons, silent: role == Role::Commentary, ..Post::new(Body::Markdown(text)) }, None);
    if cut {
        cx.out.say_quietly(None, TurnNotice::Warning { warning: Warning::CutShort }, Vec::new());
    }
}
