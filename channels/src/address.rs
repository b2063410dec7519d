//! Where a message comes from or goes to.

/// One place where people talk on a platform.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Address {
    pub chat: String,
    pub topic: Option<String>,
    /// What else the channel needs in order to answer there. The gateway keeps the newest, and shows it to nobody.
    pub route: Option<String>,
}
