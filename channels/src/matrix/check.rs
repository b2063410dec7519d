//! The token, the encryption, and the rooms that the bot should be in.

use super::client::Matrix;
use crate::finding::Finding;
use crate::json::Loose;
use crate::outbound::SendError;

const NO_ENCRYPTION: &str = "this build cannot read encrypted rooms, and most clients encrypt direct chats; build it with `--features matrix-encryption`";

impl Matrix {
    pub(super) async fn try_token(&self) -> Result<Vec<Finding>, SendError> {
        let works = Finding::Fine(format!("the token is that of {}", self.account().await?.user));
        let warning = cfg!(not(feature = "matrix-encryption")).then(|| Finding::Warning(NO_ENCRYPTION.into()));
        Ok([works].into_iter().chain(warning).collect())
    }

    pub(super) async fn find_problems(&self, groups: &[String]) -> Result<Vec<String>, SendError> {
        let (account, joined) = (self.account().await?, self.api.get(&["joined_rooms"], &[]).await?);
        let missing = groups.iter().filter(|group| !joined["joined_rooms"].items().iter().any(|room| room == *group));
        let problem = |group: &String| match group.starts_with('!') {
            true => {
                format!("the bot is not in the room {group}; invite {} there, or take it out of `groups`", account.user)
            }
            false => {
                format!("{group} in `groups` is no room id; that begins with !, and is in the room's advanced settings")
            }
        };
        Ok(missing.map(problem).chain(account.crypto.as_ref().err().cloned().flatten()).collect())
    }
}
