//! What has to be in place before an agent can follow an order: its worktree, and on a remote machine its attachments.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::codec::Out;
use super::interface::SessionKey;
use super::launch::Plan;
use crate::model::{Failure, Order, Prompt, Run};
use crate::workspace::{invocation, quote};

/// Seconds that a remote agent gets once its connection has gone: before SIGTERM, and then before SIGKILL.
const REMOTE_GRACE: (u32, u32) = (1, 1);

pub struct Preparation<'a> {
    plan: &'a Plan,
    worktrees_made: HashSet<PathBuf>,
    /// Each session's workspace, and its latest turn.
    sessions: HashMap<SessionKey, (PathBuf, Run)>,
}

impl<'a> Preparation<'a> {
    pub fn new(plan: &'a Plan) -> Self {
        Self { plan, worktrees_made: HashSet::new(), sessions: HashMap::new() }
    }

    pub async fn make(&mut self, folder: &Path) -> Result<(), String> {
        let Plan { launch, backend, config, .. } = self.plan;
        if backend.is_worktree(folder) && !self.worktrees_made.contains(folder) {
            launch.machine.make_worktree(config, &backend.workspace, folder).await?;
            self.worktrees_made.insert(folder.into());
        }
        Ok(())
    }

    /// `None` if the order cannot be followed, which has then been reported.
    pub async fn prepare(&mut self, key: &SessionKey, mut order: Order, out: &mut Out) -> Option<Order> {
        let Err(why) = self.provide(key, &mut order).await else { return Some(order) };
        // A steer that is never consumed runs as the next turn.
        if !matches!(order, Order::Steer { .. }) {
            out.fail(key, self.sessions.get(key)?.1, Failure::CannotStart(why));
        }
        None
    }

    async fn provide(&mut self, key: &SessionKey, order: &mut Order) -> Result<(), String> {
        let Plan { launch, config, .. } = self.plan;
        match (order, self.sessions.get(key)) {
            (Order::Open(opening), _) => {
                self.sessions.insert(key.clone(), (opening.identity.workspace.clone(), opening.run));
                self.make(&opening.identity.workspace).await?;
            }
            (Order::Release { .. }, Some((workspace, _))) => {
                self.worktrees_made.remove(workspace);
                self.sessions.remove(key);
            }
            (Order::Prompt(Prompt { attachments, .. }) | Order::Steer { attachments, .. }, _)
                if launch.machine.is_remote() =>
            {
                for attachment in attachments {
                    attachment.remote = Some(launch.machine.upload(config, &attachment.file).await?);
                }
            }
            _ => {}
        }
        Ok(())
    }
}

/// Runs the agent on a remote machine, where there is no reaper. When either the agent or its input ends, so does all
/// that it started: its process group, and on Linux whatever has inherited the mark.
pub fn remote_script(Plan { launch, start_arguments, .. }: &Plan) -> String {
    let (folder, agent) =
        (quote(&launch.folder), invocation(&launch.env, &[&launch.command[..], start_arguments].concat()));
    let (mark, (first, second)) = (format!("THREADLINE_LAUNCH={:x}", fastrand::u64(..)), REMOTE_GRACE);
    format!(
        r#"mkdir -p {folder} && cd {folder} || exit
        marked() {{ grep -ls {mark} /proc/[0-9]*/environ | cut -d/ -f3; }}
        end() {{ trap '' TERM PIPE; kill $(marked) 0; sleep {second}; kill -s KILL $(marked) 0; }} >/dev/null 2>&1
        trap '' HUP
        {{ cat; sleep {first}; end; }} | {{ (export {mark}; {agent}); echo "the agent exited with $?" >&2; end; }}"#
    )
}
