//! The submit boundary: the one place that decides whether an input starts, steers, queues or is refused.
//!
//! The verdict is given before any runtime work, and a refusal changes nothing.

use super::command::{self, Parsed};
use super::*;
use crate::model::{
    Button, Buttons, Command, Draft, DraftId, Ending, Fate, Framing, Id, Input, Mode, OnBusy, Outgoing, Queued, Rank,
    Receipt, Refusal, Sender, Settings, Source, TurnId, TurnKind, Verdict, is_too_long, quoted, trim,
};

/// How many refused drafts stay ready for their "Queue it" button.
const REFUSALS_KEPT: usize = 10;

enum Decision {
    Start,
    /// Start as soon as the turn in the slot has stopped.
    Succeed,
    Steer,
    Queue,
}

impl Handler<'_> {
    pub(super) fn receive(&mut self, mut input: Input) -> Receipt {
        if is_too_long(&input.text) && !input.overheard {
            return self.refuse(&input.source, Refusal::TooLong, None);
        }
        let text = trim(&input.text);
        if let Some(receipt) = self.continue_series(text, &input) {
            return receipt;
        }
        let parsed = if input.forwarded { Parsed::Prompt(text) } else { command::parse(text) };
        input.overheard &= text.starts_with('@') || !matches!(parsed, Parsed::Known(..));
        let busy = self.state.turn.is_some() || !self.state.arriving.is_empty();
        match parsed {
            // Any piece of a series may be the one that addresses the bot.
            _ if input.overheard && input.series.is_some() => self.submit(TurnKind::Regular, text, None, &input),
            _ if input.overheard => Verdict::Ignored.into(),
            Parsed::Prompt("")
                if input.attachments.is_empty() && input.downloads.is_empty() && input.quote.is_none() =>
            {
                Verdict::Ignored.into()
            }
            Parsed::Prompt(_) if busy && !input.forwarded && command::is_stop_word(text) => {
                self.run_command(Command::Stop, "", &input)
            }
            Parsed::Prompt(prompt) => self
                .take_as_answer(prompt, &input)
                .unwrap_or_else(|| self.submit(TurnKind::Regular, prompt, input.mode, &input)),
            Parsed::Known(command, arguments) => self.run_command(command, arguments, &input),
            Parsed::Unknown(name, arguments) => {
                let offered = self.state.offered.iter().find(|offered| offered.eq_ignore_ascii_case(&name));
                match offered.filter(|_| self.world.rank(&input.sender) == Rank::Admin) {
                    Some(name) => {
                        let text = format!("/{name} {arguments}");
                        self.submit(TurnKind::Native, text.trim_end(), Some(Mode::Queue), &input)
                    }
                    None if arguments.is_empty() => self.as_command(&input, |this| {
                        this.say(this.words.unknown_command(&name, command::nearest(&name)));
                        None
                    }),
                    None => self.submit(TurnKind::Regular, text, input.mode, &input),
                }
            }
        }
    }

    /// Makes a draft of `text` and admits it, with what else `input` asks for.
    pub(super) fn submit(&mut self, task: TurnKind, text: &str, mode: Option<Mode>, input: &Input) -> Receipt {
        let abilities = match self.preview(&input.settings, &input.sender) {
            Ok(overrides) => self.effective_with(&overrides).abilities,
            Err(problem) => return self.reject(&input.source, problem),
        };
        if input.output_schema.is_some() && !abilities.output_schema {
            return self.reject(&input.source, self.words.no_output_schema());
        }
        let draft = |this: &mut Self| {
            let draft = this.draft_of(task, text, input);
            this.keep(draft)
        };
        if self.must_wait(input) {
            let draft = draft(self);
            return self.line_up(draft, mode, input);
        }
        self.admit(mode, input, draft)
    }

    fn draft_of(&mut self, task: TurnKind, text: &str, input: &Input) -> Draft {
        let Input { sender, source, forwarded, attachments, settings, output_schema, .. } = input;
        let framing = Framing {
            speaker: input.in_group.then(|| crate::text::for_model::speaker(sender)),
            forwarded: *forwarded,
            quote: input.quote.as_deref().and_then(quoted),
            attachments: attachments.clone(),
        };
        Draft {
            task,
            settings: settings.clone(),
            output_schema: output_schema.clone(),
            message: if let Source::Message(id) = source { Some(id.clone()) } else { None },
            framing: if task == TurnKind::Regular { framing } else { Framing::default() },
            ..self.draft(text, sender)
        }
    }

    /// Gives the verdict. `draft` is called only if there is something to keep.
    pub(super) fn admit(
        &mut self,
        mode: Option<Mode>,
        input: &Input,
        draft: impl FnOnce(&mut Self) -> DraftId,
    ) -> Receipt {
        if let Some(why) = self.over_budget(&input.sender) {
            self.tell(&input.source, &why, Vec::new());
            return Receipt { reply: Some(why), ..Verdict::NotSubmitted(Refusal::OverBudget).into() };
        }
        let mode = mode.unwrap_or(match input.settings.on_busy.unwrap_or(self.on_busy()) {
            OnBusy::Steer => Mode::StartOrSteer,
            OnBusy::Queue => Mode::Queue,
            OnBusy::Interrupt => Mode::Interrupt,
        });
        let receipt = match self.decide(mode, input.expected_turn) {
            Ok(decision) => {
                let draft = draft(self);
                self.accept(decision, draft, mode, &input.source)
            }
            Err(refusal) => {
                let queueable =
                    input.source != Source::Api && !matches!(refusal, Refusal::QueueFull | Refusal::NoActiveTurn);
                let kept = queueable.then(|| draft(self));
                self.refuse(&input.source, refusal, kept)
            }
        };
        if input.source != Source::Api {
            self.show_requests_again();
        }
        receipt
    }

    /// Admits a draft that was queued or refused before. `None` leaves it where it was.
    pub(super) fn resubmit(&mut self, draft: DraftId, mode: Mode, source: &Source) -> Option<Receipt> {
        let place = self.state.queue.iter().position(|queued| queued.draft == draft);
        let queued = place.map(|place| self.state.queue.remove(place));
        match self.decide(mode, None) {
            Ok(decision) => {
                self.state.refused.retain(|refused| *refused != draft);
                Some(self.accept(decision, draft, mode, source))
            }
            Err(refusal) => {
                if let Some((place, queued)) = place.zip(queued) {
                    self.state.queue.insert(place, queued);
                }
                self.say(self.words.refused(refusal));
                None
            }
        }
    }

    pub(super) fn draft(&mut self, text: &str, sender: &Sender) -> Draft {
        Draft {
            id: self.state.issued.draft.issue(),
            task: TurnKind::Regular,
            text: text.to_owned(),
            sender: sender.clone(),
            mail: None,
            settings: Settings::default(),
            output_schema: None,
            captured_at: self.now,
            fate: None,
            message: None,
            joined: false,
            framing: Framing::default(),
        }
    }

    pub(super) fn keep(&mut self, draft: Draft) -> DraftId {
        let id = draft.id;
        self.inbox.insert(id, draft);
        id
    }

    fn decide(&self, mode: Mode, expected_turn: Option<TurnId>) -> Result<Decision, Refusal> {
        let Some(turn) = &self.state.turn else {
            return match mode {
                Mode::Steer => Err(Refusal::NoActiveTurn),
                _ if !self.state.attached => Ok(Decision::Start),
                Mode::StartIfIdle => Err(Refusal::NotIdle),
                _ if self.state.queue.len() >= self.policy.rules.queue_limit => Err(Refusal::QueueFull),
                _ => Ok(Decision::Queue),
            };
        };
        let next_in_line = !self.state.queue.iter().any(|queued| !queued.held);
        let promised = self.state.queue.iter().any(|queued| queued.turn.is_some());
        let decision = match mode {
            Mode::StartIfIdle => Err(Refusal::NotIdle),
            Mode::Steer if turn.is_stopping() => Err(Refusal::NoActiveTurn),
            Mode::Interrupt if !promised => Ok(Decision::Succeed),
            _ if turn.is_stopping() && next_in_line => Ok(Decision::Succeed),
            _ if turn.is_stopping() => Ok(Decision::Queue),
            Mode::Queue | Mode::Interrupt => Ok(Decision::Queue),
            Mode::Steer | Mode::StartOrSteer if !turn.task.can_be_steered() => Err(Refusal::ActiveTurnNotSteerable),
            Mode::Steer if expected_turn.is_some_and(|expected| expected != turn.id) => Err(Refusal::TurnMismatch),
            Mode::Steer | Mode::StartOrSteer if turn.abilities.steer => Ok(Decision::Steer),
            Mode::Steer => Err(Refusal::RuntimeCannotSteer),
            Mode::StartOrSteer => Ok(Decision::Queue),
        }?;
        // An unread steer may end up in the queue, so it counts.
        let full = self.state.queue.len() + turn.steers.len() >= self.policy.rules.queue_limit;
        if full && !matches!(decision, Decision::Succeed) { Err(Refusal::QueueFull) } else { Ok(decision) }
    }

    fn accept(&mut self, decision: Decision, draft: DraftId, mode: Mode, source: &Source) -> Receipt {
        self.state.wakes = 0;
        self.note_fate(
            draft,
            match decision {
                Decision::Start | Decision::Succeed => Fate::Started,
                Decision::Steer => Fate::Steered,
                Decision::Queue => Fate::Queued,
            },
        );
        let (verdict, turn, reply) = match decision {
            Decision::Start => (Verdict::Started, Some(self.start(draft, None)), None),
            Decision::Succeed => {
                let turn = Some(self.state.issued.turn.issue());
                self.state.queue.insert(0, Queued { draft, held: false, turn });
                if self.state.turn.as_ref().is_some_and(|turn| !turn.is_stopping()) {
                    self.announce(Ending::Stopped, self.words.interrupted(), Vec::new());
                    self.interrupt(false);
                }
                (Verdict::Started, turn, None)
            }
            Decision::Steer => {
                self.acknowledge_steer(source);
                (Verdict::Steered, self.steer(draft), Some(self.words.steered()))
            }
            Decision::Queue => {
                self.state.queue.push(Queued { draft, held: false, turn: None });
                let place = self.state.queue.iter().filter(|queued| !queued.held).count();
                let unsteerable = self.state.turn.as_ref().is_some_and(|turn| !turn.abilities.steer);
                let reply = match self.state.attached {
                    true => self.words.queued_for_terminal(place),
                    false => self.words.queued(place, mode == Mode::StartOrSteer && unsteerable),
                };
                self.tell(source, &reply, Vec::new());
                (Verdict::Queued(place), None, Some(reply))
            }
        };
        Receipt { verdict, turn, input: Some(draft), reply }
    }

    pub(super) fn note_fate(&mut self, draft: DraftId, fate: Fate) {
        self.inbox.entry(draft).and_modify(|draft| draft.fate = Some(fate));
    }

    /// The first steer gets a line that explains the reaction, which is all that later ones get.
    fn acknowledge_steer(&mut self, source: &Source) {
        match source {
            Source::Message(message) => {
                self.send(Outgoing::React { message: message.clone(), fallback: self.words.steered() });
                if !std::mem::replace(&mut self.state.steering_explained, true) {
                    self.tell(source, &self.words.steering_explained(), Vec::new());
                }
            }
            Source::Button(_) | Source::Api => self.tell(source, &self.words.steered(), Vec::new()),
        }
    }

    pub(super) fn refuse(&mut self, source: &Source, refusal: Refusal, kept: Option<DraftId>) -> Receipt {
        self.state.refused.extend(kept);
        self.state.refused.drain(..self.state.refused.len().saturating_sub(REFUSALS_KEPT));
        let reply = self.words.refused(refusal);
        let button = kept.map(|id| vec![Button::new(self.words.queue_it(), format!("/queue add #{id}"))]);
        self.tell(source, &reply, button.into_iter().collect());
        Receipt { reply: Some(reply), ..Verdict::NotSubmitted(refusal).into() }
    }

    fn reject(&mut self, source: &Source, problem: String) -> Receipt {
        self.tell(source, &problem, Vec::new());
        Receipt { reply: Some(problem), ..Verdict::Invalid.into() }
    }

    fn tell(&mut self, source: &Source, text: &str, buttons: Buttons) {
        match source {
            Source::Api => {}
            Source::Message(message) => self.reply(Some(message.clone()), text.to_owned(), buttons),
            Source::Button(_) => self.reply(None, text.to_owned(), buttons),
        }
    }
}
