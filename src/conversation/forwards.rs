//! What one conversation sends to another. A forward stays in its sender's state until the receiver has stored it.

use super::command::{self, Parsed};
use super::*;
use crate::model::{
    Buttons, CardId, Command, Forward, ForwardId, Id, Input, Job, MAX_BUTTON_BYTES, Outgoing, Payload, Post, Rank,
    Receipt, Recipient, Request, Role, Source, Verdict, first_word, number_for,
};

impl Handler<'_> {
    pub(super) fn forward(&mut self, to: Recipient, payload: Payload) {
        let forward = Forward { number: self.state.issued.forward.issue(), to, payload };
        self.step.jobs.push(Job::Forward(forward.clone()));
        self.state.forwards.push(forward);
    }

    pub(super) fn forward_again(&mut self) {
        self.step.jobs.extend(self.state.forwards.iter().cloned().map(Job::Forward));
    }

    /// `reply` is what the receiver had to say, or why there was none.
    pub(super) fn forwarded(&mut self, number: ForwardId, reply: Option<String>) {
        self.state.forwards.retain(|forward| forward.number != number);
        reply.into_iter().for_each(|reply| self.say(reply));
    }

    pub(super) fn receive_forward(&mut self, payload: Payload) {
        match payload {
            Payload::Show(Outgoing::Post(post)) => self.publish(Role::Notice, post, None),
            Payload::Show(Outgoing::File(file)) => self.send_file(file),
            Payload::Show(other) => {
                // The page shows no rewritten cards.
                if let Outgoing::Revise { fallback: Some(verdict), .. } = &other {
                    let entry = self.entry(Role::Notice, verdict.clone());
                    self.record(entry);
                }
                self.send(other);
            }
            Payload::Work(work) => self.take_work(work.0, work.1),
            Payload::Task(number, news) => self.hear_from_task(number, news),
            Payload::Claim { code, by, sender } => {
                self.step.receipt =
                    Some(Receipt { reply: self.give_session(&code, by, sender).err(), ..Verdict::Command.into() });
            }
            Payload::Session(moving) => self.receive_session(*moving),
            Payload::Command { text, sender, pressed } => {
                let source = if pressed { Source::Button(String::new()) } else { Source::Api };
                self.step.receipt = Some(self.receive(Input { text, sender, source, ..Input::default() }));
            }
        }
    }

    /// Passes on a request that nobody in this direct chat may answer.
    pub(super) fn ask_admins(&mut self, request: &mut Request) {
        let Some(turn) = &self.state.turn else { return };
        let in_group =
            turn.inputs.iter().filter_map(|id| self.inbox.get(id)).any(|draft| draft.framing.speaker.is_some());
        if !in_group && self.world.rank(&turn.sender) < Rank::Approver {
            let text = self.words.on_behalf_of(&turn.sender, &request.text);
            let buttons = meant_for(self.policy.id.chat(), self.buttons(request));
            // With the top bit, it is apart from the numbers of the admin's own cards.
            let card = CardId(number_for(&[self.policy.id.as_str(), &request.id.to_string()]) | 1 << 63);
            request.passed_on = Some((card, turn.sender.clone()));
            self.forward(
                Recipient::Admins,
                Payload::Show(Outgoing::Post(Post {
                    text,
                    markdown: true,
                    buttons,
                    card: Some(card),
                    ..Post::default()
                })),
            );
        }
    }

    /// `/for CHAT /approve …`, and `/for #TASK …`
    pub(super) fn reply_elsewhere(&mut self, arguments: &str, input: &Input) {
        let (chat, text) = first_word(arguments);
        if let (Some(task), _) = command::reference(chat) {
            use crate::model::Command::*;
            let fits = matches!(
                command::parse(text),
                Parsed::Prompt(_)
                    | Parsed::Known(Approve | Deny | Answer | Stop | Retry | Continue | Queue | Carry | Status, _)
            );
            let passed = if fits && !text.is_empty() {
                self.command_task(task, text, input)
            } else {
                Err(self.words.for_usage())
            };
            return passed.unwrap_or_else(|problem| self.say(problem));
        }
        let Parsed::Known(Command::Approve | Command::Deny | Command::Answer, _) = command::parse(text) else {
            return self.say(self.words.for_usage());
        };
        if self.world.rank(&input.sender) < Rank::Approver {
            return self.say(self.words.not_an_approver());
        }

        let payload = Payload::Command {
            text: text.into(),
            sender: input.sender.clone(),
            pressed: matches!(input.source, Source::Button(_)),
        };
        self.forward(Recipient::Conversation(format!("{}:{chat}", self.policy.id.channel())), payload);
    }
}

/// Buttons that act in `chat`, wherever they are pressed.
pub(super) fn meant_for(chat: &str, mut buttons: Buttons) -> Buttons {
    buttons.iter_mut().flatten().for_each(|button| button.command = format!("/for {chat} {}", button.command));
    // A suggested reply may no longer fit.
    buttons.retain(|row| row.iter().all(|button| button.command.len() <= MAX_BUTTON_BYTES || !chat.starts_with('#')));
    buttons
}
