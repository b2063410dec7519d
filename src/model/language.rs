//! The languages in which notices are worded.

use super::choice::Choice;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Language {
    #[default]
    English,
    Chinese,
}

impl Choice for Language {
    const NAMES: &'static [(&'static str, Self)] = &[
        ("en", Self::English),
        ("zh", Self::Chinese),
        ("en-US", Self::English),
        ("zh-CN", Self::Chinese),
        ("zh-Hans", Self::Chinese),
    ];
}
