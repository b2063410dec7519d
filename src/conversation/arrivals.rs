//! Chat messages that are stored and not yet whole: their files are on the way, or more pieces may follow.
//!
//! Later messages line up behind them, so the order holds. With none here, a message waits for nothing.

use threadline_channels::Series;

use super::command::{self, Parsed};
use super::*;
use crate::model::{
    Arrival, Command, Draft, DraftId, Fetched, Input, Job, Mode, PendingDownloads, Receipt, Refusal, Source, State,
    TurnKind, Verdict, Write, is_too_long, quoted, trim,
};

/// No platform marks the last piece of an album or a paste.
const SERIES_GAP: SignedDuration = SignedDuration::from_secs(1);

impl Handler<'_> {
    pub(super) fn must_wait(&self, input: &Input) -> bool {
        let incomplete = !input.downloads.is_empty() || input.series.is_some();
        matches!(input.source, Source::Message(_)) && (incomplete || !self.state.arriving.is_empty())
    }

    pub(super) fn line_up(&mut self, draft: DraftId, mode: Option<Mode>, input: &Input) -> Receipt {
        if self.state.arriving.len() >= self.policy.rules.queue_limit {
            return self.refuse(&input.source, Refusal::QueueFull, None);
        }
        let open_until = input.series.as_ref().map(|_| after(self.now, SERIES_GAP));
        let (downloads, series) = (input.downloads.clone(), input.series.clone());
        let arrival = Arrival { draft, mode, downloads, series, open_until, overheard: input.overheard };
        self.step.jobs.extend(arrival.job());
        self.state.arriving.push(arrival);
        Verdict::Queued(self.state.arriving.len()).into()
    }

    /// Adds `input` to the album or paste that it continues, if there is one.
    pub(super) fn continue_series(&mut self, text: &str, input: &Input) -> Option<Receipt> {
        let from_sender =
            |arrival: &&mut Arrival| self.inbox.get(&arrival.draft).is_some_and(|d| d.sender == input.sender);
        let mut open =
            self.state.arriving.iter_mut().rev().filter(|arrival| arrival.open_until.is_some()).filter(from_sender);
        let bare_command = matches!(command::parse(text), Parsed::Known(_, ""));
        let is_text = matches!(input.source, Source::Message(_)) && input.downloads.files.is_empty() && !bare_command;
        let (separator, arrival) = open.find_map(|arrival| match arrival.series.clone()? {
            Series::Paste(separator) => is_text.then_some((separator, arrival)),
            album => (Some(album) == input.series).then(|| ("\n".into(), arrival)),
        })?;
        arrival.downloads.files.extend(input.downloads.files.iter().cloned());
        arrival.overheard &= input.overheard;
        arrival.series.clone_from(&input.series);
        arrival.open_until = Some(if input.series.is_some() { after(self.now, SERIES_GAP) } else { self.now });
        let (draft, secrets) = (arrival.draft, self.policy.secrets);
        self.change(draft, |draft| {
            // Past the limit it is refused as a whole, so the rest need not be kept.
            if !text.is_empty() && !is_too_long(&draft.text) {
                draft.joined = true;
                // A secret can lie across two pieces.
                draft.text = trim(&secrets.redact(format!("{}{separator}{text}", draft.text))).into();
            }
        });
        Some(Verdict::Ignored.into())
    }

    /// Changes a draft that is already stored.
    fn change(&mut self, id: DraftId, change: impl FnOnce(&mut Draft)) {
        if let Some(draft) = self.inbox.get_mut(&id) {
            change(draft);
            self.step.writes.push(Write::Draft(draft.clone()));
        }
    }

    pub(super) fn fetch_again(&mut self) {
        self.step.jobs.extend(self.state.arriving.iter().filter_map(Arrival::job));
    }

    pub(super) fn fetched(
        &mut self,
        id: DraftId,
        Fetched { attachments, heard, quote, problems, all_files_failed }: Fetched,
    ) {
        let waiting =
            self.state.arriving.iter_mut().find(|arrival| arrival.draft == id && !arrival.downloads.is_empty());
        let Some(arrival) = waiting else { return };
        arrival.downloads = PendingDownloads::default();
        let message = self.inbox.get(&id).and_then(|draft| draft.message.clone());
        if !problems.is_empty() {
            self.reply(message.clone(), self.words.files_left_out(&problems, all_files_failed), Vec::new());
        }
        if all_files_failed {
            return self.state.arriving.retain(|arrival| arrival.draft != id);
        }
        if !heard.is_empty() {
            self.reply(message, self.words.heard(&heard.join("\n")), Vec::new());
        }
        self.change(id, |draft| {
            draft.text = trim(&[vec![draft.text.clone()], heard].concat().join("\n")).into();
            let quote: Vec<_> = draft.framing.quote.take().into_iter().chain(quote).collect();
            draft.framing.quote = quoted(&quote.join("\n"));
            draft.framing.attachments.extend(attachments);
        });
    }

    /// Closes the series whose time has come, and admits what is whole and at the head of the line.
    pub(super) fn admit_arrivals(&mut self) {
        for arrival in &mut self.state.arriving {
            if arrival.open_until.take_if(|until| *until <= self.now).is_some() {
                self.step.jobs.extend(arrival.job());
            }
        }
        self.state.arriving.retain(|arrival| arrival.open_until.is_some() || !arrival.overheard);
        let whole = |arrival: &Arrival| arrival.open_until.is_none() && arrival.downloads.is_empty();
        while self.state.arriving.first().is_some_and(whole) && !self.policy.draining {
            let Arrival { draft: id, mode, .. } = self.state.arriving.remove(0);
            let Some(Draft { text, sender, message, framing, task, .. }) = self.inbox.get(&id).cloned() else {
                continue;
            };
            let (source, forwarded) = (Source::Message(message.unwrap_or_default()), framing.forwarded);
            let input =
                Input { text, sender, source, mode, forwarded, attachments: framing.attachments, ..Input::default() };
            if is_too_long(&input.text) {
                self.refuse(&input.source, Refusal::TooLong, None);
            } else if task != TurnKind::Regular || self.take_as_answer(&input.text, &input).is_none() {
                self.admit(mode, &input, |_| id);
                self.advance();
            }
        }
    }

    /// Forgets what has not arrived, and returns the drafts that a notice should name.
    pub(super) fn drop_arrivals(&mut self) -> Vec<DraftId> {
        self.state.arriving.drain(..).filter(|arrival| !arrival.overheard).map(|arrival| arrival.draft).collect()
    }

    /// An edit changes a draft that still waits, and starts nothing.
    pub(super) fn edit(&mut self, message: &str, typed: &str) {
        let text = match command::parse(typed) {
            Parsed::Prompt(text) | Parsed::Known(Command::Queue | Command::Steer | Command::New, text) => text,
            Parsed::Known(..) | Parsed::Unknown(..) => trim(typed),
        };
        let draft = self.inbox.values().find(|draft| draft.message.as_deref() == Some(message));
        // Platforms also report edits that change no word.
        let Some(id) =
            draft.filter(|draft| draft.text != text && draft.task == TurnKind::Regular).map(|draft| draft.id)
        else {
            return;
        };
        let State { queue, arriving, refused, .. } = &*self.state;
        let mut waiting = queue
            .iter()
            .map(|queued| &queued.draft)
            .chain(arriving.iter().map(|arrival| &arrival.draft))
            .chain(refused);
        let joined = self.inbox.get(&id).is_some_and(|draft| draft.joined);
        let applies = waiting.any(|draft| *draft == id) && !joined && !text.is_empty() && !is_too_long(text);
        if applies {
            self.change(id, |draft| draft.text = text.into());
        }
        self.reply(Some(message.into()), self.words.edited(applies), Vec::new());
    }
}

impl Arrival {
    fn job(&self) -> Option<Job> {
        let due = self.open_until.is_none() && !self.overheard && !self.downloads.is_empty();
        due.then(|| Job::Fetch(self.draft, self.downloads.clone()))
    }
}
