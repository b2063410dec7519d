//! Turns, time, tokens and cost, as the API shows them.

use serde::Serialize;
use utoipa::ToSchema;

use crate::model;

#[derive(Serialize, ToSchema)]
pub struct Totals {
    turns: u64,
    duration_ms: u64,
    input_tokens: u64,
    output_tokens: u64,
    cost_usd: Option<f64>,
}

pub fn totals(&model::Totals { turns, millis, usage }: &model::Totals) -> Totals {
    let model::Usage { input_tokens, output_tokens, cost_usd, .. } = usage;
    Totals { turns, duration_ms: millis, input_tokens, output_tokens, cost_usd }
}
