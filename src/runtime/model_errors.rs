//! What a model server's error means. No two servers word or number theirs alike.

use crate::model::Failure;

/// Each list has `|` between its phrases.
const LIMIT: &str = "insufficient quota|insufficient balance|insufficient credit|insufficient funds|credit balance|\
    out of credit|more credits|available credits|current quota|arrearage|usage limit|usagelimit|spending limit|hard limit|\
    monthly limit|weekly limit|daily limit|daily quota|per day|perday|payment required|余额不足|欠费|额度不足|额度已用|使用上限";
const PASSING: &str =
    "per minute|perminute|per min |per second|rate limit|too many requests|deadline|timeout|timed out";
const FILTER: &str = "content filter|contentfilter|content policy|content management policy|content exists risk|\
    data inspection|datainspection|inappropriate|moderation|flagged|high risk|sensitive content|sensitivecontent|\
    sensitive check|prohibited content|usage policy|usage guidelines|敏感|不安全|违规|审核";
const INPUT: &str = "context|token|prompt|input|messages|上下文|长度|输入";
const TOO_MUCH: &str = "too long|too large|too many|exceed|overflow|maximum|over the|greater than|longer than|\
    reduce the length|input length|must be <=|must have less|limit reached|超长|过长|超过|超出";

#[derive(Debug, PartialEq)]
pub enum Meaning {
    /// Credit or an allowance is used up, so the next message would fail too.
    LimitReached,
    /// The server's content filter has refused the input.
    Filtered,
    Overflow,
    Other,
}

/// `said` is the error's message, with its code and type. `status` is 0 if it is not known.
pub fn meaning(status: u16, said: &str) -> Meaning {
    let said = said.to_lowercase().replace(['_', '-'], " ");
    let says = |phrases: &str| phrases.split('|').any(|phrase| said.contains(phrase));
    let about_a_picture = says("image") && !says("context");
    // Gemini and DashScope have the same words for the limit of a minute as for spent credit.
    let is_throttle = says("per minute|perminute|#token limit") || says("retry in") && !says("per day|perday");
    match status {
        402 => Meaning::LimitReached,
        413 => Meaning::Overflow,
        _ if says(LIMIT) && !is_throttle => Meaning::LimitReached,
        401 | 429 => Meaning::Other,
        _ if says(FILTER) || status == 451 => Meaning::Filtered,
        _ if says(INPUT) && says(TOO_MUCH) && !says(PASSING) && !about_a_picture => Meaning::Overflow,
        _ => Meaning::Other,
    }
}

/// For an agent, which passes on its model's words.
pub fn failure(why: String) -> Failure {
    match meaning(0, &why) {
        Meaning::LimitReached => Failure::LimitReached(why),
        Meaning::Filtered | Meaning::Overflow | Meaning::Other => Failure::Model(why),
    }
}
