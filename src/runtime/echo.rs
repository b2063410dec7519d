//! A wiring check that needs no model.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use super::interface::{Reporter, Runtime, SessionKey};
use crate::config::Config;
use crate::model::{ConversationId, Order, Outcome, Phase, Report, Run};
use crate::sync::lock;

pub struct Echo {
    reporter: Reporter,
    turns: Mutex<HashMap<ConversationId, (SessionKey, Run)>>,
}

impl Echo {
    pub fn new(reporter: Reporter) -> Self {
        Self { reporter, turns: Mutex::default() }
    }
}

impl Runtime for Echo {
    fn order(&self, conversation: &ConversationId, order: Order, config: &Arc<Config>) {
        let mut turns = lock(&self.turns);
        match (order, turns.get(conversation)) {
            (Order::Open(opening), _) => {
                let key = SessionKey { conversation: conversation.clone(), session: opening.session };
                turns.insert(conversation.clone(), (key, opening.run));
            }
            (Order::Prompt(prompt), Some((key, run))) => {
                let text = prompt.attachments.iter().fold(prompt.text, |text, file| format!("{text} 📎 {}", file.name));
                let answer = config.chats_on(conversation.channel()).words.echo(key.session, prompt.number, &text);
                (self.reporter)(key, *run, Report::Said(answer, Phase::Final));
                (self.reporter)(key, *run, Report::Ended(Outcome::Completed));
            }
            (Order::Finish, _) => drop(turns.remove(conversation)),
            _ => {}
        }
    }
}
