//! Schedules: mail that a conversation sends to itself, with its author's rights.

use super::*;
use crate::model::{
    Button, Draft, Id, Input, MAX_SCHEDULES, Mail, Rank, Refusal, Schedule, ScheduleId, Sender, Verdict, When,
    first_word, is_too_long,
};

/// A run that is later than this says so.
const PUNCTUAL: SignedDuration = SignedDuration::from_mins(2);

impl Handler<'_> {
    /// `typed` is the time, and then the message.
    pub(super) fn read_schedule<'a>(&self, typed: &'a str) -> Result<(When, &'a str), String> {
        if self.state.schedules.len() >= MAX_SCHEDULES {
            return Err(self.words.too_many_schedules());
        }
        let read = When::parse(typed, self.now, &self.policy.rules.timezone)
            .filter(|(_, text)| !text.is_empty() && !is_too_long(text));
        read.ok_or_else(|| self.words.schedule_usage())
    }

    /// Returns what the chat was told.
    pub(super) fn add_schedule(&mut self, typed: &str, author: &Sender) -> Result<String, String> {
        let (when, text) = self.read_schedule(typed)?;
        let (number, draft) = (self.state.issued.schedule.issue(), self.draft(text, author));
        let schedule = Schedule { number, when, draft: self.keep(draft) };
        let notice = self.words.scheduled(&self.describe(&schedule));
        self.offer(notice.clone(), vec![self.cancel_button(number)]);
        self.state.schedules.push(schedule);
        Ok(notice)
    }

    fn describe(&self, Schedule { number, when, draft }: &Schedule) -> String {
        let next = self.words.moment(when.next, self.now, &self.policy.rules.timezone);
        self.words.schedule(*number, when, &next, &self.texts(&[*draft]).concat())
    }

    fn cancel_button(&self, number: ScheduleId) -> Vec<Button> {
        vec![Button::new(self.words.cancel_label(number), format!("/schedule cancel {number}"))]
    }

    pub(super) fn schedule_command(&mut self, arguments: &str, input: &Input) {
        let (verb, which) = first_word(arguments);
        let outcome = match verb.to_lowercase().as_str() {
            "" | "list" => {
                let lines: Vec<_> = self.state.schedules.iter().map(|schedule| self.describe(schedule)).collect();
                let buttons = self.state.schedules.iter().map(|schedule| self.cancel_button(schedule.number)).collect();
                return self.offer(self.words.schedule_listing(&lines), buttons);
            }
            "cancel" | "delete" | "remove" | "stop" => self.cancel_schedule(command::number(which), &input.sender),
            _ if !input.downloads.files.is_empty() || !input.attachments.is_empty() => Err(self.words.no_files_here()),
            _ => self.add_schedule(arguments, &input.sender).map(drop),
        };
        outcome.unwrap_or_else(|problem| self.say(problem));
    }

    fn cancel_schedule(&mut self, number: Option<ScheduleId>, sender: &Sender) -> Result<(), String> {
        let place = self.state.schedules.iter().position(|schedule| Some(schedule.number) == number);
        let place = place.ok_or_else(|| self.words.no_such_schedule())?;
        let own =
            self.inbox.get(&self.state.schedules[place].draft).is_some_and(|draft| draft.sender.id() == sender.id());
        if !own && self.world.rank(sender) < Rank::Admin {
            return Err(self.words.only_admins());
        }
        let schedule = self.state.schedules.remove(place);
        self.say(self.words.schedule_cancelled(schedule.number, false));
        Ok(())
    }

    pub(super) fn run_due_schedules(&mut self) {
        while let Some(place) = self.state.schedules.iter().position(|schedule| schedule.when.next <= self.now) {
            let Schedule { number, when, draft } = self.state.schedules.remove(place);
            let Some(Draft { text, sender, .. }) = self.inbox.get(&draft).cloned() else { continue };
            if self.world.rank(&sender) == Rank::Stranger {
                self.say(self.words.schedule_cancelled(number, true));
                continue;
            }
            if let Some(when) = when.after(self.now, &self.policy.rules.timezone) {
                self.state.schedules.insert(place, Schedule { number, when, draft });
            }
            let from = format!("schedule {number}");
            let mut waiting = self
                .state
                .mailbox
                .iter()
                .filter(|letter| letter.trigger_turn)
                .filter_map(|letter| self.inbox.get(&letter.draft)?.mail.as_ref());
            if waiting.any(|origin| origin.from == from) {
                continue;
            }
            let late = Some(self.now.duration_since(when.next)).filter(|late| *late > PUNCTUAL);
            self.reply(None, self.words.schedule_runs(number, &text, late), Vec::new());
            let receipt = self.receive_mail(Mail { text, from, trigger_turn: true, sender });
            match (receipt.verdict, receipt.reply) {
                (Verdict::NotSubmitted(Refusal::OverBudget), Some(why)) => self.say(why),
                (Verdict::NotSubmitted(_), _) => self.say(self.words.mailbox_full()),
                _ => {}
            }
        }
    }
}
