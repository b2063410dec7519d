//! Schedules: mail that a conversation sends to itself, with its author's rights.

use std::mem::take;
use std::path::PathBuf;

use jiff::SignedDuration;

use super::access::Permit;
use super::context::Context;
use super::inbox::{Drafts, new_draft};
use crate::model::{
    Button, Command, CommandName, CommandNotice, Draft, Id, Label, MAX_SCHEDULES, Mail, MailOrigin, Notice, Right,
    Schedule, ScheduleAction, ScheduleId, ScheduleNotice, ScheduleSummary, State, When, is_too_long, project_name,
    snippet,
};

/// A run that is later than this says so.
const PUNCTUAL: SignedDuration = SignedDuration::from_mins(2);

pub struct Schedules {
    last_id: ScheduleId,
    list: Vec<Schedule>,
}

impl Schedules {
    pub fn restore(state: &mut State) -> Self {
        Self { last_id: state.issued.schedule, list: take(&mut state.schedules) }
    }

    pub fn save(self, state: &mut State) {
        (state.issued.schedule, state.schedules) = (self.last_id, self.list);
    }

    pub fn count(&self) -> usize {
        self.list.len()
    }

    /// Splits `typed` into the time and the message, if one more schedule can be added.
    pub fn read<'a>(&self, typed: &'a str, cx: &Context) -> Result<(When, &'a str), Notice> {
        if self.list.len() >= MAX_SCHEDULES {
            return Err(ScheduleNotice::TooManySchedules.into());
        }
        let read = When::parse(typed, cx.now, &cx.policy.rules.timezone);
        read.filter(|(_, text)| !text.is_empty() && !is_too_long(text))
            .ok_or(CommandNotice::usage(CommandName::Schedule).into())
    }

    /// Returns what the chat was told.
    pub fn add(
        &mut self,
        permit: &Permit,
        typed: &str,
        folder: PathBuf,
        drafts: &mut Drafts,
        cx: &mut Context,
    ) -> Result<Notice, Notice> {
        let (when, text) = self.read(typed, cx)?;
        let schedule = Schedule {
            number: self.last_id.issue(),
            when,
            draft: drafts.add(new_draft(permit, text, cx.now)),
            folder: Some(folder),
        };
        let notice = Notice::from(ScheduleNotice::Scheduled { schedule: summary(&schedule, drafts, cx) });
        cx.out.offer(notice.clone(), vec![cancel_button(&schedule)]);
        self.list.push(schedule);
        Ok(notice)
    }

    /// `/schedule`
    pub fn command(
        &mut self,
        permit: &Permit,
        action: ScheduleAction,
        has_files: bool,
        folder: PathBuf,
        drafts: &mut Drafts,
        cx: &mut Context,
    ) -> Result<(), Notice> {
        match action {
            ScheduleAction::List => {
                let schedules = self.list.iter().map(|schedule| summary(schedule, drafts, cx)).collect();
                cx.out.offer(
                    ScheduleNotice::ScheduleListing { schedules },
                    self.list.iter().map(cancel_button).collect(),
                );
                Ok(())
            }
            ScheduleAction::Cancel(number) => {
                let place = self.place_of_own(permit, number, drafts, cx)?;
                cx.out.say(ScheduleNotice::ScheduleCancelled {
                    number: self.list.remove(place).number,
                    author_gone: false,
                });
                Ok(())
            }
            ScheduleAction::RunNow(number) => {
                let place = self.place_of_own(permit, Some(number), drafts, cx)?;
                self.list[place].when.next = cx.now;
                Ok(())
            }
            ScheduleAction::Add(_) if has_files => Err(CommandNotice::NoFilesHere.into()),
            ScheduleAction::Add(typed) => self.add(permit, &typed, folder, drafts, cx).map(drop),
        }
    }

    /// Someone else's schedule is an admin's business.
    fn place_of_own(
        &self,
        permit: &Permit,
        number: Option<ScheduleId>,
        drafts: &Drafts,
        cx: &Context,
    ) -> Result<usize, Notice> {
        let place = self
            .list
            .iter()
            .position(|schedule| Some(schedule.number) == number)
            .ok_or(ScheduleNotice::NoSuchSchedule)?;
        if drafts.get(self.list[place].draft).is_none_or(|draft| draft.actor.person_id() != permit.actor().person_id())
        {
            cx.permit(permit.actor(), Right::CancelOthers)?;
        }
        Ok(place)
    }

    /// Takes the next run that is due, as mail. A schedule whose last run `still_waits` skips this one.
    pub fn take_due(
        &mut self,
        drafts: &Drafts,
        still_waits: impl Fn(ScheduleId) -> bool,
        folder_now: impl Fn(&Context) -> PathBuf,
        cx: &mut Context,
    ) -> Option<Mail> {
        loop {
            let place = self.list.iter().position(|schedule| schedule.when.next <= cx.now)?;
            let Schedule { number, when, draft, folder } = self.list.remove(place);
            let Some(Draft { text, actor, .. }) = drafts.get(draft).filter(|_| !drafts.has_lapsed(draft, cx)).cloned()
            else {
                cx.out.say(ScheduleNotice::ScheduleCancelled { number, author_gone: true });
                continue;
            };
            if let Some(when) = when.after(cx.now, &cx.policy.rules.timezone) {
                self.list.insert(place, Schedule { number, when, draft, folder: folder.clone() });
            }
            // "Push my branch" must not run in another repository.
            if let Some(folder) = folder.clone().filter(|folder| *folder != folder_now(cx)) {
                cx.out.say(ScheduleNotice::Elsewhere { number, text: snippet(&text, 200), folder });
            } else if !still_waits(number) {
                let late = Some(cx.now.duration_since(when.next)).filter(|late| *late > PUNCTUAL);
                cx.out.say_quietly(
                    None,
                    ScheduleNotice::ScheduleRuns { number, text: snippet(&text, 200), late },
                    Vec::new(),
                );
                let origin = MailOrigin {
                    from: format!("schedule {number}"),
                    schedule: Some(number),
                    trigger_turn: true,
                    folder,
                };
                return Some(Mail { text, actor, origin });
            }
        }
    }
}

fn summary(Schedule { number, when, draft, folder }: &Schedule, drafts: &Drafts, cx: &Context) -> ScheduleSummary {
    let repeats = when.repeats.as_ref().map(|(_, typed)| typed.clone());
    ScheduleSummary {
        number: *number,
        text: drafts.labels(&[*draft]).concat(),
        repeats,
        next: cx.moment(when.next),
        project: folder.as_deref().map(project_name),
    }
}

fn cancel_button(&Schedule { number, .. }: &Schedule) -> Vec<Button> {
    vec![Button::new(Label::CancelSchedule { number }, Command::Schedule(ScheduleAction::Cancel(Some(number))))]
}
