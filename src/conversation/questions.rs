//! Reading the answers to an agent's questions.

use super::*;
use crate::model::{Input, Outgoing, Question, Rank, Receipt, Reply, Request, Wanted};
use crate::text::Closure;

impl Handler<'_> {
    /// Plain text from an approver answers an open question. It never answers an approval.
    pub(super) fn take_as_answer(&mut self, text: &str, input: &Input) -> Option<Receipt> {
        let mut requests = self.state.turn.iter().flat_map(|turn| &turn.requests);
        let id = requests.find(|request| matches!(request.waits_for, Wanted::Answers { .. }))?.id;
        let plain = !input.forwarded
            && input.mode.is_none()
            && input.attachments.is_empty()
            && input.downloads.is_empty()
            && input.series.is_none();
        if !plain || text.is_empty() || self.world.rank(&input.sender) < Rank::Approver {
            return None;
        }
        let request = self.take_requests(|request| request.id == id).pop()?;
        Some(self.as_command(input, |this| {
            this.answer_question(request, text, false, false);
            None
        }))
    }

    /// `as_button` if `text` is a button's own, pressed or typed.
    pub(super) fn answer_question(&mut self, mut request: Request, text: &str, as_button: bool, pressed: bool) {
        let Wanted::Answers { questions, answers, picked } = &mut request.waits_for else { return };
        let Some(question) = questions.get(answers.len()) else { return };
        let labels = |chosen: &[usize]| chosen.iter().map(|index| question.options[*index].0.clone()).collect();
        let answer: Vec<String> = match chosen_options(question, text, as_button) {
            Some(chosen) if question.multiple && pressed => {
                *picked = (0..question.options.len()).filter(|i| picked.contains(i) != chosen.contains(i)).collect();
                for &card in &request.cards {
                    self.send(Outgoing::Revise {
                        card,
                        markdown: request.text.clone(),
                        buttons: self.buttons(&request),
                        fallback: None,
                    });
                }
                return self.reopen(request);
            }
            Some(chosen) => labels(&chosen),
            None if question.multiple && text.eq_ignore_ascii_case("done") => labels(&std::mem::take(picked)),
            None => vec![text.to_owned()],
        };
        answers.push(answer.clone());
        picked.clear();
        let closure = Closure::Answered(&answer);
        if answers.len() == questions.len() {
            let reply = Reply::Answers(std::mem::take(answers));
            return self.resolve(request, &closure, reply);
        }
        // The next question gets an id of its own, so that a second tap on this one cannot answer it.
        let text = self.words.question(questions, answers.len());
        self.close_cards(&request, &closure);
        let id = self.next_request();
        self.present(Request { id, text, cards: Vec::new(), ..request });
    }
}

/// The options that `text` names by number or label; `None` if it is an answer in the person's own words.
fn chosen_options(question: &Question, text: &str, number_first: bool) -> Option<Vec<usize>> {
    let find = |typed: &str| {
        let typed = typed.trim();
        let by_number =
            typed.parse::<usize>().ok().and_then(|n| n.checked_sub(1)).filter(|i| *i < question.options.len());
        let by_label = question.options.iter().position(|(label, _)| label.to_lowercase() == typed.to_lowercase());
        if number_first { by_number.or(by_label) } else { by_label.or(by_number) }
    };
    let several =
        |separators: &[char]| text.split(separators).filter(|piece| !piece.is_empty()).map(find).collect::<Option<_>>();
    match find(text) {
        Some(index) => Some(vec![index]),
        None if question.multiple => several(&[',', '，', '、']).or_else(|| several(&[',', ' '])),
        None => None,
    }
}
