//! What one conversation sends to another. A parcel stays in its sender's state until the receiver has stored it.

use serde::{Deserialize, Serialize};

use super::command::{self, Parsed, first_word};
use super::*;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Parcel {
    pub number: u64,
    pub to: Recipient,
    pub cargo: Cargo,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Recipient {
    Conversation(String),
    /// The direct chat of each of the channel's admins.
    Admins,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cargo {
    Show(Outgoing),
    /// With whether it was a button's.
    Command {
        text: String,
        sender: Sender,
        pressed: bool,
    },
}

impl Handler<'_> {
    pub(super) fn ship(&mut self, to: Recipient, cargo: Cargo) {
        let parcel = Parcel { number: issue(&mut self.state.issued.parcel), to, cargo };
        self.step.errands.push(Errand::Ship(parcel.clone()));
        self.state.parcels.push(parcel);
    }

    pub(super) fn ship_again(&mut self) {
        self.step.errands.extend(self.state.parcels.iter().cloned().map(Errand::Ship));
    }

    /// `reply` is what the receiver had to say, or why there was none.
    pub(super) fn shipped(&mut self, number: u64, reply: Option<String>) {
        self.state.parcels.retain(|parcel| parcel.number != number);
        reply.into_iter().for_each(|reply| self.say(reply));
    }

    pub(super) fn unpack(&mut self, cargo: Cargo) {
        match cargo {
            Cargo::Show(Outgoing::Post(post)) => self.publish(Role::Notice, post, None),
            Cargo::Show(Outgoing::File(file)) => self.send_file(file),
            Cargo::Show(other) => self.send(other),
            Cargo::Command { text, sender, pressed } => {
                let source = if pressed { Source::Button(String::new()) } else { Source::Api };
                self.step.receipt = Some(self.receive(Input { text, sender, source, ..Input::default() }));
            }
        }
    }

    /// Passes on a request that nobody in this direct chat may answer.
    pub(super) fn ask_admins(&mut self, request: &Request) {
        let Some(turn) = &self.state.turn else { return };
        let in_group =
            turn.inputs.iter().filter_map(|id| self.inbox.get(id)).any(|draft| draft.framing.speaker.is_some());
        if !in_group && self.world.rank(&turn.sender) < Rank::Approver {
            let text = self.words.on_behalf_of(&turn.sender, &request.text);
            let buttons = meant_for(self.world.id().chat(), self.buttons(request));
            self.ship(
                Recipient::Admins,
                Cargo::Show(Outgoing::Post(Post { text, markdown: true, buttons, ..Post::default() })),
            );
        }
    }

    /// `/for CHAT /approve …`
    pub(super) fn reply_elsewhere(&mut self, arguments: &str, input: &Input) {
        let (chat, text) = first_word(arguments);
        let Parsed::Known(command @ (Command::Approve | Command::Deny | Command::Answer), _) = command::parse(text)
        else {
            return self.say(self.words.for_usage());
        };
        if self.world.rank(&input.sender) < Rank::Approver {
            return self.say(self.words.not_an_approver());
        }
        if command != Command::Answer {
            self.spend_buttons(&input.source);
        }
        let cargo = Cargo::Command {
            text: text.into(),
            sender: input.sender.clone(),
            pressed: matches!(input.source, Source::Button(_)),
        };
        self.ship(Recipient::Conversation(format!("{}:{chat}", self.world.id().channel())), cargo);
    }
}

/// Buttons that act in `chat`, wherever they are pressed.
pub(super) fn meant_for(chat: &str, mut buttons: Buttons) -> Buttons {
    buttons.iter_mut().flatten().for_each(|button| button.command = format!("/for {chat} {}", button.command));
    buttons
}
