//! A message on its way in: is it a command, an answer or a draft, and must it wait for more of itself?

use super::commands::as_command;
use super::state::Parts;
use crate::conversation::access::Permit;
use crate::conversation::context::Context;
use crate::conversation::inbox::Arrived;
use crate::conversation::submit;
use crate::conversation::tasks::Assignment;
use crate::conversation::turn::Answer;
use crate::model::{
    Addressed, Body, Command, CommandName, CommandNotice, DeskNotice, Excerpt, Input, Notice, Reach, Receipt, Refusal,
    Right, Shape, Source, TaskId, TurnKind, Typed, Verdict, is_stop_word, is_too_long, shape_of, snippet, trim,
};
use crate::text::{self, Quoted};

impl Parts {
    pub(super) fn receive(&mut self, input: Input, cx: &mut Context) -> Receipt {
        self.receive_piece(input, true, cx)
    }

    /// Unless `may_join`, the input has waited and is whole, so it is no piece of a series that is still open.
    fn receive_piece(&mut self, mut input: Input, may_join: bool, cx: &mut Context) -> Receipt {
        if is_too_long(&input.text) && !input.overheard {
            return submit::refuse(Refusal::TooLong, &input.source, Vec::new(), cx);
        }
        let permit = match cx.permit(&input.actor, Right::Chat) {
            Ok(permit) => permit,
            Err(notice) => return submit::turn_down(Verdict::Invalid, notice, &input.source, Vec::new(), cx),
        };
        if !input.in_group && input.source != Source::Api && cx.policy.id.task().is_none() {
            cx.out.set_reader(cx.policy.roster.rank(&input.actor));
        }
        let text = &trim(&input.text).to_owned();
        input.overheard &= !self.hears_all || text.starts_with('@');
        if may_join && self.arrivals.continue_series(text, &input, &mut self.inbox.drafts, cx) {
            return Verdict::Ignored.into();
        }
        let shape = if input.forwarded { Shape::Prompt(text) } else { shape_of(text) };
        let known = shape.command().and_then(|(word, arguments)| Some((CommandName::spelled(word)?, arguments)));
        // In a group, a command addresses the bot unless it begins with someone else's name.
        input.overheard &= text.starts_with('@') || known.is_none();
        let agents_own = |name: CommandName| {
            name.yields_to_agent()
                && !matches!(input.source, Source::Button(_))
                && shape.command().is_some_and(|(word, _)| self.sessions.offered(word).is_some())
                && cx.holds(&input.actor, Right::AgentCommands)
        };
        let known = known.filter(|(name, _)| !agents_own(*name));
        let busy = self.turns.is_busy() || self.arrivals.count() > 0 || !self.turns.side_work().is_empty();
        match (known, shape) {
            // Any piece of a series may be the one that addresses the bot.
            _ if input.overheard && input.series.is_some() => self.submit(&permit, TurnKind::Regular, text, &input, cx),
            _ if input.overheard => Verdict::Ignored.into(),
            (Some((name, arguments)), _)
                if name.reach() >= Reach::AlsoTasks
                    && let Some(task) = self.quoted_task(&input, cx) =>
            {
                self.receive_command(
                    &permit,
                    CommandName::For,
                    &format!("#{task} /{} {arguments}", name.spellings()[0]),
                    &input,
                    cx,
                )
            }
            (None, Shape::Prompt(_))
                if !input.forwarded
                    && is_stop_word(text)
                    && let Some(task) = self.quoted_task(&input, cx) =>
            {
                self.receive_command(&permit, CommandName::For, &format!("#{task} /stop"), &input, cx)
            }
            (Some((name, arguments)), _) => self.receive_command(&permit, name, arguments, &input, cx),
            (None, Shape::Prompt(""))
                if input.attachments.is_empty() && input.downloads.is_empty() && input.quote.is_none() =>
            {
                Verdict::Ignored.into()
            }
            (None, Shape::Prompt(_)) if busy && !input.forwarded && is_stop_word(text) => {
                self.receive_command(&permit, CommandName::Stop, "", &input, cx)
            }
            (None, Shape::Prompt(prompt)) => self
                .take_as_reply(&permit, prompt, &input, cx)
                .or_else(|| self.take_as_answer(prompt, &input, cx))
                .unwrap_or_else(|| self.submit(&permit, TurnKind::Regular, prompt, &input, cx)),
            (None, Shape::Command { word, arguments }) => {
                self.receive_unknown_command(&permit, word, arguments, &input, cx)
            }
        }
    }

    /// Takes in what is whole and at the head of the line.
    pub(super) fn admit_arrivals(&mut self, cx: &mut Context) {
        self.arrivals.close_series(cx);
        while !cx.policy.draining
            && let Some(arrived) = self.arrivals.take_whole(&self.inbox.drafts)
        {
            match arrived {
                Arrived::Command(input) => drop(self.receive_piece(input, false, cx)),
                Arrived::Message(_, input) if is_too_long(&input.text) => {
                    drop(submit::refuse(Refusal::TooLong, &input.source, Vec::new(), cx))
                }
                Arrived::Message(id, input) => {
                    let regular = self
                        .inbox
                        .drafts
                        .get(id)
                        .is_some_and(|draft| draft.kind == TurnKind::Regular && !draft.framing.plan);
                    let permit = cx.permit(&input.actor, Right::Chat).ok().filter(|_| regular);
                    let taken = permit.and_then(|permit| {
                        self.take_as_reply(&permit, &input.text, &input, cx)
                            .or_else(|| self.take_as_answer(&input.text, &input, cx))
                    });
                    if taken.is_none() && self.admit(&input, |_| id, cx).is_refusal() {
                        cx.out.mark_refusal_of(id);
                    }
                }
            }
            self.submission().advance(cx);
        }
    }

    /// Whose message `input` replies to, if that is a task's or a terminal's.
    fn quoted(&self, input: &Input, cx: &Context) -> Option<Quoted> {
        let quote = input.quote.as_deref().filter(|_| !input.forwarded)?;
        // Of a long answer, only the first part says whose it is.
        let by_its_words = || match &cx.lookups.transcript(Excerpt::Quoted(snippet(quote, 200))).first()?.body {
            Body::Notice(Notice::FromTask { task, .. }) => Some(Quoted::Task(*task)),
            Body::Notice(Notice::Desk(DeskNotice::Finished { id, .. })) => Some(Quoted::Terminal(*id)),
            _ => None,
        };
        text::quoted(trim(quote))
            .or_else(|| (!self.tasks.all().is_empty() || self.desk.is_away()).then(by_its_words)?)
    }

    fn quoted_task(&self, input: &Input, cx: &Context) -> Option<TaskId> {
        let Quoted::Task(task) = self.quoted(input, cx)? else { return None };
        self.tasks.get(task).ok().map(|task| task.number)
    }

    /// A reply to a task's or a terminal's message goes there, once all of it has arrived.
    fn take_as_reply(&mut self, permit: &Permit, text: &str, input: &Input, cx: &mut Context) -> Option<Receipt> {
        let is_whole = input.mode.is_none() && input.downloads.is_empty() && input.series.is_none();
        let quoted = self.quoted(input, cx).filter(|_| is_whole && (!text.is_empty() || input.has_files()))?;
        let Self { sessions, turns, tasks, desk, .. } = self;
        // The chat's agent can still be asked about a task that the chat has forgotten.
        if matches!(quoted, Quoted::Task(task) if tasks.get(task).is_err()) {
            return None;
        }
        let mut pass_on = |cx: &mut Context| match quoted {
            Quoted::Terminal(_) if input.has_files() => Err(CommandNotice::NoFilesHere.into()),
            Quoted::Terminal(id) => {
                desk.go_on(&cx.permit(permit.actor(), Right::TerminalSessions)?, id, Some(text), cx)
            }
            Quoted::Task(task) if tasks.asking().contains(&task) && !input.has_files() => tasks.pass_on(
                permit,
                task,
                Typed::Text(text.strip_prefix('/').map_or(text.into(), |_| format!("/{text}"))),
                false,
                cx,
            ),
            Quoted::Task(task) => {
                let (text, attachments) = (text.into(), input.attachments.clone());
                let assignment = Assignment { task: Some(task), provider: None, text, attachments, worktree: false };
                tasks.assign(permit, assignment, turns.usage(), sessions, cx).map(drop)
            }
        };
        Some(as_command(input, cx, |cx| pass_on(cx).map(|()| None)))
    }

    /// Plain text from an approver answers an open question. It never answers an approval.
    fn take_as_answer(&mut self, text: &str, input: &Input, cx: &mut Context) -> Option<Receipt> {
        let plain = input.may_answer
            && !input.forwarded
            && input.mode.is_none()
            && input.attachments.is_empty()
            && input.downloads.is_empty()
            && input.series.is_none();
        if !plain || text.is_empty() {
            return None;
        }
        let Some(question) = self.turns.open_question() else {
            let (id, permit) =
                (Some(self.desk.open_question()?), cx.permit(&input.actor, Right::TerminalSessions).ok()?);
            let answer = Command::Answer(Addressed { id, text: text.into() });
            return Some(as_command(input, cx, |cx| {
                self.desk.reply(&permit, answer, false, &mut self.turns, cx).map(|()| None)
            }));
        };
        let permit = cx.permit(&input.actor, Right::Approve).ok()?;
        let answer = Answer { text, as_button: false, pressed: false };
        Some(as_command(input, cx, |cx| self.turns.answer(&permit, Some(question), answer, cx).map(|()| None)))
    }
}
