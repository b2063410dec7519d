//! Reading the answers to an agent's questions.

use std::mem::take;

use crate::model::{Awaited, Card, Question, clip, snippet};

/// Ends the ticking of several options.
pub const DONE: &str = "done";
/// How much of a question, and of one option's description, a card shows, in characters.
const QUESTION_SHOWN: usize = 12_000;
const OPTION_SHOWN: usize = 400;

pub struct Answer<'a> {
    pub text: &'a str,
    /// It names its request as a button does, so a number is an option's place before it is a label.
    pub as_button: bool,
    pub pressed: bool,
}

pub enum Answered {
    /// An option among several was ticked or unticked.
    Ticked,
    One {
        answer: Vec<String>,
        next: Card,
    },
    All {
        answer: Vec<String>,
        answers: Vec<Vec<String>>,
    },
}

pub fn card(questions: &[Question], index: usize) -> Option<Card> {
    let Question { text, options, multiple } = questions.get(index)?;
    let option = |(label, about): &(String, String)| (snippet(label, OPTION_SHOWN), snippet(about, OPTION_SHOWN));
    let question = Question {
        text: clip(text, QUESTION_SHOWN),
        options: options.iter().map(option).collect(),
        multiple: *multiple,
    };
    Some(Card::Question { question, number: index + 1, count: questions.len() })
}

/// `None` if the answer is empty, or the request is no question.
pub fn take_answer(awaited: &mut Awaited, Answer { text, as_button, pressed }: Answer) -> Option<Answered> {
    let Awaited::Answers { questions, answers, picked } = awaited else { return None };
    let question = questions.get(answers.len()).filter(|_| !text.is_empty())?;
    let labels = |chosen: &[usize]| chosen.iter().map(|index| question.options[*index].0.clone()).collect();
    let answer: Vec<String> = match chosen_options(question, text, as_button) {
        Some(chosen) if question.multiple && pressed => {
            *picked =
                (0..question.options.len()).filter(|index| picked.contains(index) != chosen.contains(index)).collect();
            return Some(Answered::Ticked);
        }
        Some(chosen) => labels(&chosen),
        None if question.multiple && text.eq_ignore_ascii_case(DONE) => labels(picked),
        None => [labels(picked), vec![text.to_owned()]].concat(),
    };
    answers.push(answer.clone());
    picked.clear();
    Some(match card(questions, answers.len()) {
        Some(next) => Answered::One { answer, next },
        None => Answered::All { answer, answers: take(answers) },
    })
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
