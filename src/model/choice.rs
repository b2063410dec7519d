//! Enums that people choose from by name.

/// An enum that people choose from by name, in the config, a chat or the API.
pub trait Choice: Copy + PartialEq + 'static {
    const NAMES: &'static [(&'static str, Self)];

    fn named(typed: &str) -> Option<Self> {
        let typed = typed.trim().replace(['_', ' '], "-");
        Self::NAMES.iter().find(|(name, _)| name.eq_ignore_ascii_case(&typed)).map(|(_, choice)| *choice)
    }

    fn name(self) -> &'static str {
        Self::NAMES.iter().find(|(_, choice)| *choice == self).map_or("", |(name, _)| name)
    }

    fn names() -> Vec<&'static str> {
        Self::NAMES.iter().map(|(name, _)| *name).collect()
    }
}
