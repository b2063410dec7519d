//! A session's ways in and out of a chat: from the chat's past, from and to a terminal, and to another chat.

use std::collections::BTreeSet;
use std::path::PathBuf;

use jiff::SignedDuration;

use super::binding::Sessions;
use super::roots;
use crate::conversation::access;
use crate::conversation::access::Permit;
use crate::conversation::context::Context;
use crate::model::{
    Actor, Button, Cause, Command, ConversationId, DeskNotice, Entry, Excerpt, Failure, HandoffNotice, Identity, Job,
    Label, LastWords, Link, MovingSession, Notice, Numbered, Order, Page, Payload, Provider, Recipient, Right,
    RightsNotice, Roster, Session, SessionId, SessionNotice, SessionSummary, TerminalSession, TurnNotice, Write,
    first_word, repository_of, shell_word, snippet, typed_code,
};

const LINK_LIFE: SignedDuration = SignedDuration::from_mins(10);
const SESSIONS_LISTED: usize = 10;
const SESSIONS_WITH_BUTTONS: usize = 5;

/// `/sessions`
pub fn list(permit: &Permit, Page(page): Page, sessions: &mut Sessions, cx: &mut Context) {
    let skipped = (page as usize - 1) * SESSIONS_LISTED;
    // Sessions that had no turn are not listed.
    let known = cx.lookups.past_sessions(2 * skipped + 10 * SESSIONS_LISTED);
    let terminals = cx.permit(permit.actor(), Right::TerminalSessions).ok();
    let adopted =
        terminals.as_ref().map(|permit| adopt_terminal_sessions(permit, known, sessions, cx)).unwrap_or_default();
    let bound = sessions.bound();
    let left = |past: &&Session| past.turns > 0 && !past.moved && bound.is_none_or(|bound| bound.id != past.id);
    let (mut in_terminal, own): (Vec<_>, Vec<_>) =
        adopted.iter().chain(known).filter(left).partition(|past| past.in_terminal);
    in_terminal.retain(|session| terminals.is_some() && !cx.lookups.is_claimed(session));
    in_terminal.sort_by_key(|session| std::cmp::Reverse(session.started_at));

    let summary = |session: &Session| SessionSummary::of(session, cx.now);
    let next = page.checked_add(1).filter(|_| own.len().max(in_terminal.len()) > skipped + SESSIONS_LISTED);
    let on_page = [own, in_terminal].into_iter().flat_map(|some| some.into_iter().skip(skipped).take(SESSIONS_LISTED));
    let past: Vec<_> = on_page.map(summary).collect();
    let resumable = past.iter().filter(|session| !session.lost).take(SESSIONS_WITH_BUTTONS);
    let older = next.map(|next| vec![Button::new(Label::Older, Command::Sessions(Page(next)))]);
    let buttons = resumable.map(|session| resume_button(session.id, &session.title)).chain(older).collect();
    cx.out.offer(SessionNotice::SessionListing { bound: bound.map(summary), past, next }, buttons);
}

pub(super) fn resume_button(session: SessionId, title: &str) -> Vec<Button> {
    vec![Button::new(Label::Resume { session, title: snippet(title, 24) }, Command::Resume(Numbered(Some(session))))]
}

/// Gives each terminal session in this chat's folder or in a project a number here, and returns those that had none.
fn adopt_terminal_sessions(_: &Permit, known: &[Session], sessions: &mut Sessions, cx: &mut Context) -> Vec<Session> {
    let own = sessions.effective(cx);
    let folders: Vec<_> = roots::projects(sessions, cx)
        .into_iter()
        .map(|(_, folder)| folder)
        .chain([own.identity.workspace.clone()])
        .collect();
    let (mut asked, mut adopted) = (BTreeSet::new(), Vec::new());
    let providers = [&own].into_iter().chain(cx.policy.providers);
    for provider in providers {
        let is_new = |folder: &&PathBuf| {
            provider.allows(folder) && !provider.remote && asked.insert((&provider.identity.kind, (*folder).clone()))
        };
        let folders = folders.iter().filter(is_new).cloned().collect();
        for TerminalSession { runtime_id, title, folder, at } in cx.lookups.terminal_sessions(&provider.name, folders) {
            if known.iter().any(|session| session.runtime_id.as_ref() == Some(runtime_id)) {
                continue;
            }
            let session = Session {
                id: sessions.issue_id(),
                provider: provider.name.clone(),
                identity: Identity { workspace: folder.clone(), ..provider.identity.clone() },
                cause: Cause::Terminal,
                started_at: *at,
                left_at: Some(cx.now),
                runtime_id: Some(runtime_id.clone()),
                title: snippet(title, 60),
                turns: 1,
                in_terminal: true,
                from_terminal: true,
                ..Session::default()
            };
            cx.out.write(Write::PastSession(Box::new(session.clone())));
            adopted.push(session);
        }
    }
    adopted
}

/// `/resume N`
pub fn resume(
    permit: &Permit,
    id: SessionId,
    busy: bool,
    sessions: &mut Sessions,
    cx: &mut Context,
) -> Result<(), Notice> {
    let session = sessions.bound().filter(|bound| bound.id == id).or_else(|| cx.lookups.past_session(id));
    let mut session = session.ok_or(SessionNotice::NoSuchSession { id })?.clone();
    if session.lost || session.moved {
        return Err(SessionNotice::CannotResumeGone { id, moved: session.moved }.into());
    }
    let mut last_words = LastWords::default();
    if session.in_terminal {
        let permit = cx.permit(permit.actor(), Right::TerminalSessions)?;
        last_words = take_from_terminal(&permit, &mut session, cx)?;
    }
    if busy {
        return Err(TurnNotice::StopFirst.into());
    }
    let summary = SessionSummary::of(&session, cx.now);
    sessions.take_up(permit, session, cx)?;
    cx.out.say(SessionNotice::Resumed { session: summary, last_words });
    Ok(())
}

fn take_from_terminal(permit: &Permit, session: &mut Session, cx: &Context) -> Result<LastWords, Notice> {
    if cx.lookups.is_claimed(session) {
        return Err(HandoffNotice::TakenByAnotherChat { id: session.id }.into());
    }
    session.folder_chosen_by = Some(permit.actor().clone());
    let shorten = |text: &Option<String>| text.as_deref().map(|text| snippet(text, 400));
    match cx.lookups.terminal_session(session) {
        Some((true, _)) => Err(TurnNotice::failed(&session.provider, Failure::OpenElsewhere).into()),
        Some((false, said)) => Ok(LastWords { prompt: shorten(&said.prompt), answer: shorten(&said.answer) }),
        None => Ok(LastWords::default()),
    }
}

/// Lends the bound session to a terminal.
pub fn attach(busy: bool, sessions: &mut Sessions, cx: &mut Context) -> Result<(), Notice> {
    match sessions.bound() {
        _ if sessions.is_attached() => return Err(HandoffNotice::InATerminal.into()),
        _ if busy => return Err(TurnNotice::StopFirst.into()),
        Some(session) if session.runtime_id.is_some() => {}
        _ => return Err(SessionNotice::NoSessionYet.into()),
    }
    sessions.set_attached(true);
    cx.out.order(Order::Release { exit: true });
    cx.out.start_job(Job::AwaitTerminal);
    cx.out.say(HandoffNotice::Attached);
    Ok(())
}

/// After `/exit`. A worktree may be gone by then, and only `attach` checks it out again.
pub fn say_way_to_desk(sessions: &Sessions, cx: &mut Context) {
    let Some(Session { runtime_id: Some(id), identity, provider, .. }) = sessions.bound() else { return };
    let is_remote = cx.policy.providers.iter().any(|one| one.name == *provider && one.remote);
    let resume = match identity.kind.as_str() {
        kind @ ("claude" | "gemini") => format!("{kind} --resume"),
        "codex" => "codex resume".into(),
        _ => return,
    };
    let command = match repository_of(&identity.workspace) {
        Some(_) if !is_remote && identity.kind != "gemini" => {
            format!("threadline attach {}", shell_word(cx.policy.id.as_str()))
        }
        _ => format!("cd {} && {resume} {}", shell_word(&identity.workspace.to_string_lossy()), shell_word(id)),
    };
    cx.out.say_quietly(None, DeskNotice::ContinueThere { command }, Vec::new());
}

pub fn detach(sessions: &mut Sessions, cx: &mut Context) {
    if sessions.set_attached(false) {
        cx.out.say(HandoffNotice::Detached);
    }
}

/// Whether it takes the right to change folders to work where `session` does.
fn has_chosen_folder(session: &Session, provider: &Provider) -> bool {
    let folder = &session.identity.workspace;
    match (*folder == provider.identity.workspace, session.folder_chosen_by.is_some()) {
        // With worktrees, nobody is given the main checkout unless an admin chooses it.
        (true, chosen) => chosen && provider.worktrees.is_some(),
        (false, chosen) => chosen || !provider.is_worktree(folder),
    }
}

/// The bound session, if `actor` could have chosen all that it would bring into another chat.
fn movable<'a>(actor: &Actor, roster: &Roster, sessions: &'a Sessions, cx: &Context) -> Result<&'a Session, Notice> {
    let session = sessions.used().ok_or(SessionNotice::NoSessionYet)?;
    let folder =
        has_chosen_folder(session, sessions.overlay(cx.policy).provider_for(session)?).then_some(Right::ChangeFolder);
    let mut needed =
        [Some(Right::Chat), folder, session.from_terminal.then_some(Right::TerminalSessions)].into_iter().flatten();
    match needed.all(|right| access::holds(actor, right, roster)) {
        true => Ok(session),
        false => Err(RightsNotice::LinkNotPermitted.into()),
    }
}

/// `/link`
pub fn offer_link(permit: &Permit, sessions: &mut Sessions, cx: &mut Context) -> Result<(), Notice> {
    movable(permit.actor(), cx.policy.roster, sessions, cx)?;
    let code = cx.lookups.new_link_code().ok_or(TurnNotice::Fault)?;
    cx.out.say(HandoffNotice::LinkOffer { code: code.clone() });
    cx.out.write(Write::Link(code.clone()));
    sessions.offer_link(Link { code, until: cx.after(LINK_LIFE), by: permit.actor().clone() });
    Ok(())
}

/// `/link CODE`
pub fn claim(permit: &Permit, typed: &str, busy: bool, cx: &mut Context) -> Result<(), Notice> {
    let code = typed_code(first_word(typed).0);
    match cx.lookups.link_owner(&code).ok_or(HandoffNotice::BadLink)? {
        owner if owner == cx.policy.id => Err(HandoffNotice::LinkIsForElsewhere.into()),
        _ if busy => Err(TurnNotice::StopFirst.into()),
        owner => {
            let claim = Payload::Claim { code, from: cx.policy.id.clone(), actor: permit.actor().clone() };
            cx.out.forward(Recipient::Conversation(owner.clone()), claim);
            Ok(())
        }
    }
}

/// Sends the bound session to the chat `to`, where `claimer` has typed its code.
pub fn give(
    code: &str,
    to: ConversationId,
    claimer: Actor,
    busy: bool,
    sessions: &mut Sessions,
    cx: &mut Context,
) -> Result<(), Notice> {
    let link = sessions.link().filter(|link| link.code == code && link.until > cx.now).ok_or(HandoffNotice::BadLink)?;
    if busy || sessions.is_attached() {
        return Err(HandoffNotice::LinkIsBusy.into());
    }
    movable(&link.by, cx.policy.roster, sessions, cx)?;
    let mut session = movable(&claimer, &cx.lookups.roster(to.channel()), sessions, cx)?.clone();
    let chosen = has_chosen_folder(&session, sessions.overlay(cx.policy).provider_for(&session)?);
    // Nobody's rights in this chat count in the other one.
    (session.folder_chosen_by, session.grants) = (chosen.then(|| claimer.clone()), Vec::new());
    let entries = cx.lookups.transcript(Excerpt::History { session: session.id, from: session.history_from }).to_vec();
    sessions.give_away(cx);
    cx.out.audit(&claimer, "moved a session", format!("to {to}"));
    cx.out.say(HandoffNotice::MovedAway { id: session.id, to: to.clone() });
    let moving = Box::new(MovingSession { session, entries, from: cx.policy.id.clone(), actor: claimer });
    cx.out.forward(Recipient::Conversation(to), Payload::Session { moving });
    Ok(())
}

/// Keeps a session that another chat has sent, and binds it if that can be done now.
pub fn receive(moving: MovingSession, busy: bool, sessions: &mut Sessions, cx: &mut Context) {
    let MovingSession { session, entries, from, actor } = moving;
    let (id, title) = (sessions.issue_id(), session.title.clone());
    let session = Session { id, history_from: cx.out.next_entry(), cause: Cause::Linked, predecessor: None, ..session };
    for Entry { role, body, actor, ending, framing, fate, exchange, .. } in entries {
        let entry =
            Entry { session: Some(id), turn: None, actor, ending, framing, fate, exchange, ..cx.out.entry(role, body) };
        cx.out.record(entry);
    }
    cx.out.write(Write::PastSession(Box::new(Session { left_at: Some(cx.now), ..session.clone() })));
    let earlier = sessions.used().map(|bound| bound.id);
    let bound =
        !busy && cx.permit(&actor, Right::Chat).and_then(|permit| sessions.take_up(&permit, session, cx)).is_ok();
    cx.out.say(HandoffNotice::MovedHere { id, title, from, bound, earlier });
}
