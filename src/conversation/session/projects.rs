//! Moving between projects.

use std::path::Path;

use super::binding::Sessions;
use super::{handoff, roots};
use crate::conversation::access::Permit;
use crate::conversation::context::Context;
use crate::model::{
    Button, Command, CommandName, CommandNotice, Label, Misuse, Named, Notice, Session, SessionNotice, Settings,
    SettingsNotice, project_name,
};

const MOST_LISTED: usize = 30;
/// How many of the chat's sessions are looked through for a project's last one.
const SESSIONS_SEARCHED: usize = 500;

pub fn names(sessions: &Sessions, cx: &Context) -> Vec<String> {
    roots::projects(sessions, cx).into_iter().map(|(name, _)| name).collect()
}

/// `/project`
pub fn list(sessions: &Sessions, cx: &mut Context) {
    let projects = roots::projects(sessions, cx);
    let names: Vec<_> = projects.iter().take(MOST_LISTED).map(|(name, _)| name.clone()).collect();
    let button = |name: &String| Button::new(Label::Text(name.clone()), Command::Project(Named(Some(name.clone()))));
    let buttons: Vec<_> = names.iter().map(button).filter(Button::fits).collect();
    let notice = SettingsNotice::Projects {
        now: project_name(&sessions.effective(cx).identity.workspace),
        more: projects.len() - names.len(),
        names,
    };
    cx.out.offer(notice, buttons.chunks(3).map(<[_]>::to_vec).collect());
}

/// `/project NAME`
pub fn enter(
    permit: &Permit,
    typed: &str,
    busy: bool,
    sessions: &mut Sessions,
    cx: &mut Context,
) -> Result<(), Notice> {
    let projects = roots::projects(sessions, cx);
    let Some((_, folder)) = projects.iter().find(|(name, _)| name.eq_ignore_ascii_case(typed.trim_end_matches('/')))
    else {
        let misuse = Misuse::not_one_of(typed, projects.iter().take(MOST_LISTED).map(|(name, _)| name.as_str()));
        return Err(CommandNotice::Misused { command: CommandName::Project, misuse }.into());
    };
    let overlay = sessions.overlay(cx.policy);
    let place = overlay.place_in(overlay.configured(overlay.current), folder.clone(), &cx.lookups);
    match last_session(&place, sessions, cx) {
        Some(last) => handoff::resume(permit, last.id, busy, sessions, cx),
        None => {
            let settings = Settings { workspace: Some(folder.to_string_lossy().into()), ..Settings::default() };
            if !sessions.save_settings(permit, Some(settings), busy, cx)? {
                let project = project_name(&sessions.effective(cx).identity.workspace);
                cx.out.say(SettingsNotice::InProject { project, after_turn: busy && sessions.is_leaving_folder(cx) });
            }
            Ok(())
        }
    }
}

/// After `/cd`.
pub fn offer_last_session(sessions: &Sessions, cx: &mut Context) {
    if let Some(last) = last_session(&sessions.effective(cx).identity.workspace, sessions, cx) {
        cx.out
            .offer(SessionNotice::WorkedHereBefore { id: last.id }, vec![handoff::resume_button(last.id, &last.title)]);
    }
}

/// `None` also if the chat is already in a session there.
fn last_session(folder: &Path, sessions: &Sessions, cx: &Context) -> Option<Session> {
    if sessions.used().is_some_and(|used| used.identity.workspace == folder) {
        return None;
    }
    let resumable = |past: &&Session| {
        past.identity.workspace == folder
            && past.turns > 0
            && !(past.lost || past.moved || past.in_terminal)
            && sessions.overlay(cx.policy).provider_for(past).is_ok()
    };
    cx.lookups.past_sessions(SESSIONS_SEARCHED).iter().filter(resumable).max_by_key(|past| past.left_at).cloned()
}
