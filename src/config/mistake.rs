//! What is wrong with a config, and where.

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("{file}, line {line}: {problem}")]
pub struct Mistake {
    pub file: String,
    pub line: usize,
    pub problem: String,
}
