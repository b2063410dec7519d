//! A chat's settings, as the page's controls show them.

use super::gauges::Gauges;
use super::provider::Provider;

pub struct Controls {
    /// What the next turn would run on.
    pub provider: Provider,
    pub effort: Option<String>,
    pub gauges: Gauges,
    /// It has an agent that works in a folder, or hands work to one.
    pub has_folder: bool,
}
