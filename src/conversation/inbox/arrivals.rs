//! Chat messages that are stored and not yet whole: their files are on the way, or more pieces may follow.
//!
//! Later messages line up behind them, so the order holds. With none here, a message waits for nothing.

use std::mem::take;

use jiff::SignedDuration;
use threadline_channels::Series;

use super::drafts::Drafts;
use super::queue::Queue;
use crate::conversation::context::Context;
use crate::model::{
    Arrival, CommandName, Draft, DraftId, Fetched, FileNotice, Input, Job, PendingDownloads, Refusal, Shape, Source,
    State, TurnKind, clip, is_too_long, quoted, shape_of, trim,
};

/// No platform marks the last piece of an album or a paste.
const SERIES_GAP: SignedDuration = SignedDuration::from_secs(1);
/// How much of a voice note the chat is shown, in characters.
const HEARD_SHOWN: usize = 3000;

pub struct Arrivals {
    line: Vec<Arrival>,
}

/// A message that is now whole.
pub enum Arrived {
    Message(DraftId, Input),
    Command(Input),
}

impl Arrivals {
    pub fn restore(state: &mut State) -> Self {
        Self { line: take(&mut state.arriving) }
    }

    pub fn save(self, state: &mut State) {
        state.arriving = self.line;
    }

    pub fn count(&self) -> usize {
        self.line.len()
    }

    pub fn must_wait(&self, input: &Input) -> bool {
        let incomplete = !input.downloads.is_empty() || input.series.is_some();
        matches!(input.source, Source::Message(_)) && (incomplete || !self.line.is_empty())
    }

    /// Returns its place in line, from 1.
    pub fn line_up(
        &mut self,
        draft: DraftId,
        input: &Input,
        is_command: bool,
        cx: &mut Context,
    ) -> Result<usize, Refusal> {
        if self.line.len() >= cx.policy.rules.queue_limit {
            return Err(Refusal::QueueFull);
        }
        let arrival = Arrival {
            draft,
            mode: input.mode,
            downloads: input.downloads.clone(),
            series: input.series.clone(),
            open_until: input.series.as_ref().map(|_| cx.after(SERIES_GAP)),
            overheard: input.overheard,
            is_command,
        };
        fetch_if_due(&arrival, cx);
        self.line.push(arrival);
        Ok(self.line.len())
    }

    /// Adds `input` to the album or paste that it continues. Returns whether there was one.
    pub fn continue_series(&mut self, text: &str, input: &Input, drafts: &mut Drafts, cx: &Context) -> bool {
        let from_sender =
            |arrival: &&mut Arrival| drafts.get(arrival.draft).is_some_and(|draft| draft.actor == input.actor);
        let mut open = self.line.iter_mut().rev().filter(|arrival| arrival.open_until.is_some()).filter(from_sender);
        let bare_command = matches!(shape_of(text).command(), Some((word, "")) if CommandName::spelled(word).is_some());
        let is_text = matches!(input.source, Source::Message(_)) && input.downloads.files.is_empty() && !bare_command;
        let continued = open.find_map(|arrival| match arrival.series.clone()? {
            Series::Paste(separator) => is_text.then_some((separator, arrival)),
            album => (Some(album) == input.series).then(|| ("\n".into(), arrival)),
        });
        let Some((separator, arrival)) = continued else { return false };
        arrival.downloads.files.extend(input.downloads.files.iter().cloned());
        arrival.overheard &= input.overheard;
        arrival.series.clone_from(&input.series);
        arrival.open_until = Some(if input.series.is_some() { cx.after(SERIES_GAP) } else { cx.now });
        drafts.change(arrival.draft, |draft| {
            // Past the limit it is refused as a whole, so the rest need not be kept.
            if !text.is_empty() && !is_too_long(&draft.text) {
                draft.joined = true;
                // A secret can lie across two pieces.
                draft.text = trim(&cx.policy.secrets.redact(format!("{}{separator}{text}", draft.text))).into();
            }
        });
        true
    }

    pub fn fetch_again(&self, cx: &mut Context) {
        self.line.iter().for_each(|arrival| fetch_if_due(arrival, cx));
    }

    pub fn fetched(&mut self, id: DraftId, fetched: Fetched, drafts: &mut Drafts, cx: &mut Context) {
        let Fetched { attachments, heard, quote, problems, all_files_failed } = fetched;
        let waiting = self.line.iter_mut().find(|arrival| arrival.draft == id && !arrival.downloads.is_empty());
        let Some(arrival) = waiting else { return };
        arrival.downloads = PendingDownloads::default();
        let message = drafts.get(id).and_then(|draft| draft.message.clone());
        if !problems.is_empty() {
            cx.out.say_quietly(
                message.clone(),
                FileNotice::FilesLeftOut { problems, nothing_sent: all_files_failed },
                Vec::new(),
            );
        }
        if all_files_failed {
            return self.line.retain(|arrival| arrival.draft != id);
        }
        if !heard.is_empty() {
            cx.out.say_quietly(message, FileNotice::Heard { words: clip(&heard.join("\n"), HEARD_SHOWN) }, Vec::new());
        }
        drafts.change(id, |draft| {
            draft.text = trim(&[vec![draft.text.clone()], heard].concat().join("\n")).into();
            let quote: Vec<_> = draft.framing.quote.take().into_iter().chain(quote).collect();
            draft.framing.quote = quoted(&quote.join("\n"));
            draft.framing.attachments.extend(attachments);
        });
    }

    /// Closes the series whose time has come, and forgets those of which no piece addressed the bot.
    pub fn close_series(&mut self, cx: &mut Context) {
        for arrival in &mut self.line {
            if arrival.open_until.take_if(|until| *until <= cx.now).is_some() {
                fetch_if_due(arrival, cx);
            }
        }
        self.line.retain(|arrival| arrival.open_until.is_some() || !arrival.overheard);
    }

    /// Takes the head of the line, if it is whole.
    pub fn take_whole(&mut self, drafts: &Drafts) -> Option<Arrived> {
        let whole =
            |arrival: &&Arrival| arrival.open_until.is_none() && (arrival.is_command || arrival.downloads.is_empty());
        self.line.first().filter(whole)?;
        let Arrival { draft: id, mode, downloads, is_command, .. } = self.line.remove(0);
        let Draft { text, actor, message, framing, .. } = drafts.get(id)?.clone();
        let input = Input {
            source: Source::Message(message.unwrap_or_default()),
            mode,
            forwarded: framing.forwarded,
            in_group: framing.speaker.is_some(),
            quote: framing.quote,
            attachments: framing.attachments,
            downloads,
            ..Input::new(actor, text)
        };
        Some(if is_command { Arrived::Command(input) } else { Arrived::Message(id, input) })
    }

    /// Forgets those arrivals, and returns the drafts that a notice should name.
    pub fn take_where(&mut self, which: impl Fn(DraftId) -> bool) -> Vec<DraftId> {
        let taken = self.line.extract_if(.., |arrival| which(arrival.draft));
        taken.filter(|arrival| !arrival.overheard).map(|arrival| arrival.draft).collect()
    }

    /// An edit changes a draft that still waits, and starts nothing.
    pub fn edit(&self, message: &str, typed: &str, queue: &Queue, drafts: &mut Drafts, cx: &mut Context) {
        let makes_a_draft = |word: &str, arguments| {
            CommandName::spelled(word)
                .and_then(|name| name.read(arguments).ok())
                .is_some_and(|command| command.makes_a_draft())
        };
        let text = match shape_of(typed) {
            Shape::Prompt(text) => text,
            Shape::Command { word, arguments } if makes_a_draft(&word, arguments) => arguments,
            Shape::Command { .. } => trim(typed),
        };
        // Platforms also report edits that change no word.
        let Some(draft) =
            drafts.of_message(message).filter(|draft| draft.text != text && draft.kind == TurnKind::Regular)
        else {
            return;
        };
        let waits =
            queue.has(draft.id) || self.line.iter().any(|arrival| arrival.draft == draft.id && !arrival.is_command);
        let applied = waits && !draft.joined && !text.is_empty() && !is_too_long(text);
        if applied {
            drafts.change(draft.id, |draft| draft.text = text.into());
        }
        cx.out.say_quietly(Some(message.into()), FileNotice::Edited { applied }, Vec::new());
    }
}

/// A command's files are not fetched, since it says itself whether it takes any.
fn fetch_if_due(arrival: &Arrival, cx: &mut Context) {
    if arrival.open_until.is_none() && !arrival.overheard && !arrival.is_command && !arrival.downloads.is_empty() {
        cx.out.start_job(Job::Fetch(arrival.draft, arrival.downloads.clone()));
    }
}
