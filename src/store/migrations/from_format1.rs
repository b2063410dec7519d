//! Turns a record of format 1 into one of format 2.
//!
//! What format 1 stored with no author becomes [`Actor::Unrecorded`]'s. Its notices keep their text.

use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::format1 as old;
use crate::model::*;
use crate::store::json;
use crate::store::keys::{self, Kind};
use crate::store::records::{Seen, Stored, Undelivered};

type Converted<T> = serde_json::Result<T>;

/// `None` if records of that kind have not changed.
pub fn record(key: &[u8], value: &[u8]) -> Converted<Option<Vec<u8>>> {
    fn convert<Old: DeserializeOwned, New: Stored>(
        value: &[u8],
        change: impl FnOnce(Old) -> Converted<New>,
    ) -> Converted<Option<Vec<u8>>> {
        serde_json::to_vec(&change(json::decode(value)?)?.into_record()).map(Some)
    }
    let is = |kind: Kind| key.first() == Some(&(kind as u8));
    match () {
        () if is(Kind::State) => convert(value, |old| state(old, &keys::conversation(key))),
        () if is(Kind::Draft) => convert(value, draft),
        () if is(Kind::Session) => convert(value, session),
        () if is(Kind::Entry) => convert(value, entry),
        () if is(Kind::Outbox) => convert(value, outgoing),
        () if is(Kind::Ledger) => convert(value, ledger_row),
        () if is(Kind::Seen) => convert(value, seen),
        () if is(Kind::Undelivered) => convert(value, |old::Undelivered { at, outgoing: item, reason }| {
            Ok(Undelivered { at, outgoing: outgoing(item)?, reason })
        }),
        () => Ok(None),
    }
}

/// For a value whose JSON format 2 reads as it is.
fn same<T: Stored>(value: impl Serialize) -> Converted<T> {
    serde_json::from_value(serde_json::to_value(value)?).map(T::from_record)
}

fn each<Old, New>(items: Vec<Old>, convert: impl FnMut(Old) -> Converted<New>) -> Converted<Vec<New>> {
    items.into_iter().map(convert).collect()
}

fn actor(sender: old::Sender) -> Actor {
    match sender {
        old::Sender::Api => Actor::Operator,
        old::Sender::Person { id, name } => Actor::Person { id, name },
    }
}

fn assigner(old::Assignment { sender, by_agent }: old::Assignment) -> Actor {
    if by_agent { actor(sender).agent() } else { actor(sender) }
}

fn unrecorded<T>(value: T) -> Chosen<T> {
    Chosen { value, by: Actor::Unrecorded }
}

fn state(mut old: old::State, id: &ConversationId) -> Converted<State> {
    let old::Issued {
        session: last_session,
        turn: last_turn,
        draft,
        request: last_request,
        entry,
        outgoing,
        parcel,
        task,
        schedule,
    } = old.issued;
    let issued = Issued {
        session: SessionId(last_session),
        turn: TurnId(last_turn),
        draft: DraftId(draft),
        request: RequestId(last_request),
        entry: EntryId(entry),
        outgoing: OutgoingId(outgoing),
        forward: ForwardId(parcel),
        task: TaskId(task),
        schedule: ScheduleId(schedule),
    };
    let requests = old.turn.as_mut().map(|turn| std::mem::take(&mut turn.requests)).unwrap_or_default();
    let (turn, overrides) = (old.turn.map(turn).transpose()?, overrides(old.overrides, id.task().is_some())?);
    let asker = turn.as_ref().map_or(Actor::Unrecorded, |turn| turn.actor.agent());
    Ok(State {
        issued,
        session: old.session.map(session).transpose()?,
        turn,
        requests: each(requests, |old| request(old, &asker))?,
        queue: same(old.queue)?,
        arriving: each(old.arriving, arrival)?,
        mailbox: same(old.mailbox)?,
        overrides,
        changed_by_chat: old.asked,
        last: same(old.last)?,
        broken_off: same(old.broken_off)?,
        refused: same(old.refused)?,
        offered: old.offered,
        totals: same(old.totals)?,
        steering_explained: old.steering_explained,
        warned_of_shared_folder: old.warned_of_shared_folder,
        updated_at: old.updated_at,
        forwards: each(old.parcels, |old| forward(old, id))?,
        schedules: same(old.schedules)?,
        tasks: each(old.tasks, |old::Background { number, title, provider, since, ending, asking }| {
            Ok(Task {
                folder: None,
                project: String::new(),
                number: TaskId(number),
                actor: Actor::Unrecorded,
                title,
                provider,
                since,
                ending: same(ending)?,
                asking,
            })
        })?,
        wakes: old.wakes,
        reports_to_agent: old.assignment.is_some_and(|assignment| assignment.by_agent),
        link: old.link.map(|(code, until)| Link { code, until, by: Actor::Unrecorded }),
        side_work: Vec::new(),
        checkpoints: Vec::new(),
        hears_all: false,
        away: None,
        desk_requests: Vec::new(),
        finished_at_desk: Vec::new(),
        limit: None,
        limit_warned_until: None,
        plan: None,
        command: None,
        commit: None,
        attached: old.attached,
        erased: old.erased,
        name: String::new(),
    })
}

/// A task's level was a copy of its chat's. Now it follows the chat's.
fn overrides(old: old::Overrides, of_task: bool) -> Converted<Overrides> {
    let level = same::<Option<(Permissions, Permissions)>>(old.permissions)?.filter(|_| !of_task);
    let loosened = level.filter(|(chosen, configured)| chosen > configured);
    Ok(Overrides {
        effort: None,
        provider: old.provider.map(unrecorded),
        kind: old.kind,
        model: old.model.map(unrecorded),
        instructions: old.instructions.map(unrecorded),
        workspace: old.workspace.map(|path| ChosenFolder {
            restricted: !is_worktree(&path),
            path,
            by: Actor::Unrecorded,
        }),
        permissions: level.map(|(chosen, configured)| unrecorded(Level { chosen, configured })),
        loosenings: loosened.map(|(_, from)| Loosening { from, by: Actor::Unrecorded }).into_iter().collect(),
        on_busy: same::<Option<OnBusy>>(old.on_busy)?.map(unrecorded),
        worktrees_given: old.worktrees_given,
    })
}

/// Format 1 did not note who chose a folder. A worktree is the one kind that the gateway gave out by itself.
fn is_worktree(folder: &Path) -> bool {
    folder.parent().and_then(Path::extension).is_some_and(|extension| extension == "worktrees")
}

fn scopes(old::Grants { actions, rules }: old::Grants) -> Vec<GrantScope> {
    actions.into_iter().map(GrantScope::Action).chain(rules.into_iter().map(GrantScope::Rule)).collect()
}

fn abilities(old: old::Abilities) -> Abilities {
    let old::Abilities { own_loop, steer, review, compact, output_schema, switch_model } = old;
    Abilities { own_loop, steer, review, compact, output_schema, switch_model, unchecked_under_all: false }
}

fn session(old: old::Session) -> Converted<Session> {
    let identity: Identity = same(old.identity)?;
    Ok(Session {
        id: SessionId(old.id),
        folder_chosen_by: (!is_worktree(&identity.workspace)).then_some(Actor::Unrecorded),
        provider: old.provider,
        identity,
        from_terminal: matches!(old.cause, old::Cause::Terminal),
        cause: same(old.cause)?,
        started_at: old.started_at,
        left_at: old.left_at,
        runtime_id: old.runtime_id,
        title: old.title,
        turns: old.turns,
        totals: same(old.totals)?,
        history_from: EntryId(old.history_from),
        recap: old.recap,
        predecessor: old.predecessor.map(SessionId),
        grants: scopes(old.grants).into_iter().map(|scope| Grant { scope, by: Actor::Unrecorded }).collect(),
        permissions: same(old.permissions)?,
        abilities: abilities(old.abilities),
        lost: old.lost,
        in_terminal: old.at_desk,
        moved: old.moved,
        warned_of_trimming: old.warned_of_trimming,
        folder_made: None,
        gauges: Default::default(),
        tuned: false,
    })
}

fn turn(old: old::Turn) -> Converted<Turn> {
    Ok(Turn {
        id: TurnId(old.id),
        run: same(old.run)?,
        kind: same(old.task)?,
        stage: same(old.stage)?,
        actor: actor(old.sender),
        started_at: old.started_at,
        inputs: same(old.inputs)?,
        recorded_in: old.recorded_in.map(SessionId),
        steers: same(old.steers)?,
        abilities: abilities(old.abilities),
        permissions: same(old.permissions)?,
        loosened_by: None,
        silence_timeout: old.patience,
        used: Default::default(),
    })
}

/// The restart that migrates it also makes it lapse, so it no longer matters who was shown it.
fn request(old: old::Request, asker: &Actor) -> Converted<Request> {
    let waits_for = match old.waits_for {
        old::Wanted::Approval(grants) => Awaited::Approval { grants: scopes(grants) },
        old::Wanted::Answers { questions, answers, picked } => {
            Awaited::Answers { questions: same(questions)?, answers, picked }
        }
    };
    Ok(Request {
        id: RequestId(old.id),
        ticket: old.ticket,
        actor: asker.clone(),
        waits_for,
        card: Card::Markdown(old.text),
        messages: same(old.cards)?,
        lapses_at: old.lapses_at,
        call: same(old.call)?,
        side_job: None,
        message: String::new(),
        in_group: true,
        passed_on: old.passed_on.map(|(card, _)| PassedOn { card: CardId(card), shown_to: Vec::new() }),
    })
}

fn arrival(old: old::Arrival) -> Converted<Arrival> {
    let old::Arrival { draft, mode, wants, series, open_until, overheard } = old;
    Ok(Arrival {
        draft: DraftId(draft),
        mode: same(mode)?,
        downloads: same(wants)?,
        series,
        open_until,
        overheard,
        is_command: false,
    })
}

fn forward(old::Parcel { number, to, cargo }: old::Parcel, from: &ConversationId) -> Converted<Forward> {
    let payload = match cargo {
        old::Cargo::Show(item) => Payload::Show { outgoing: outgoing(item)?.into() },
        old::Cargo::Command { text, sender, pressed } => {
            Payload::Input { typed: text.into(), actor: actor(sender), pressed, from: from.clone() }
        }
        old::Cargo::Work(both) => {
            let (old::Work { text, attachments, assignment }, settings) = *both;
            let work = Work { text, attachments: same(attachments)?, actor: assigner(assignment) };
            Payload::Work { work, overrides: Box::new(overrides(settings, true)?) }
        }
        old::Cargo::Task(task, news) => {
            let news = match news {
                old::TaskNews::Running => TaskNews::Running,
                old::TaskNews::Asking(asking) => TaskNews::Asking { asking },
                old::TaskNews::Ended { ending, result, assignment } => {
                    TaskNews::Ended { ending: same(ending)?, result, actor: assigner(assignment) }
                }
            };
            Payload::News { task: TaskId(task), news }
        }
        old::Cargo::Claim { code, by, sender } => {
            Payload::Claim { code, from: ConversationId::stored(&by), actor: actor(sender) }
        }
        old::Cargo::Session(moving) => {
            let old::Moving { session: moved, entries, from, sender } = *moving;
            let (session, entries) = (Session { grants: Vec::new(), ..session(moved)? }, each(entries, entry)?);
            Payload::Session {
                moving: Box::new(MovingSession {
                    session,
                    entries,
                    from: ConversationId::stored(&from),
                    actor: actor(sender),
                }),
            }
        }
    };
    Ok(Forward { number: ForwardId(number), to: same(to)?, payload })
}

fn draft(old: old::Draft) -> Converted<Draft> {
    let origin = |old::Envelope { from, trigger_turn }| {
        let schedule = from.strip_prefix("schedule ").and_then(|number: &str| number.parse().ok()).map(ScheduleId);
        MailOrigin { folder: None, from, schedule, trigger_turn }
    };
    Ok(Draft {
        id: DraftId(old.id),
        kind: same(old.task)?,
        text: old.text,
        actor: actor(old.sender),
        mail: old.mail.map(origin),
        settings: same(old.settings)?,
        output_schema: old.output_schema,
        captured_at: old.captured_at,
        fate: same(old.fate)?,
        message: old.message,
        joined: old.joined,
        continues: false,
        framing: same(old.framing)?,
    })
}

fn body(text: String, markdown: bool) -> Body {
    if markdown { Body::Markdown(text) } else { Body::Plain(text) }
}

fn buttons(rows: old::Buttons) -> Buttons {
    let button = |old::Button { label, command }| Button { label: Label::Text(label), sends: command.into() };
    rows.into_iter().map(|row| row.into_iter().map(button).collect()).collect()
}

fn entry(old: old::Entry) -> Converted<Entry> {
    Ok(Entry {
        server_fields: serde_json::Value::Null,
        card: None,
        pressed: false,
        seq: EntryId(old.seq),
        at: old.at,
        role: same(old.role)?,
        body: body(old.text, old.markdown),
        session: old.session.map(SessionId),
        turn: old.turn.map(TurnId),
        input: old.input.map(DraftId),
        actor: old.sender.map(actor),
        buttons: buttons(old.buttons),
        ending: same(old.ending)?,
        framing: same(old.framing)?,
        fate: same(old.fate)?,
        exchange: same(old.exchange)?,
    })
}

fn outgoing(old: old::Outgoing) -> Converted<Outgoing> {
    Ok(match old {
        old::Outgoing::Post(old::Post { text, markdown, buttons: rows, reply_to, card, silent }) => {
            Outgoing::Post(Post {
                arrived: Vec::new(),
                body: body(text, markdown),
                buttons: buttons(rows),
                reply_to,
                card: card.map(CardId),
                silent,
            })
        }
        old::Outgoing::File(file) => Outgoing::File(same(file)?),
        old::Outgoing::Revise { card, markdown, buttons: rows, fallback } => Outgoing::Revise {
            card: CardId(card),
            body: Body::Markdown(markdown),
            buttons: buttons(rows),
            fallback: fallback.map(Body::Plain),
        },
        old::Outgoing::RemoveButtons { message } => Outgoing::RemoveButtons { message },
        old::Outgoing::React { message, fallback: _ } => Outgoing::React { message },
    })
}

fn ledger_row(old: old::LedgerRow) -> Converted<LedgerRow> {
    let old::LedgerRow { ended_at, turn, session, provider, model, sender, ending, totals } = old;
    let (turn, session) = (TurnId(turn), SessionId(session));
    Ok(LedgerRow {
        ended_at,
        turn,
        session,
        provider,
        model,
        actor: actor(sender),
        ending: same(ending)?,
        totals: same(totals)?,
        project: String::new(),
        estimated: false,
    })
}

fn seen(old::Seen { at, answered }: old::Seen) -> Converted<Seen> {
    let receipt = |(digest, old::Receipt { verdict, turn, input, reply })| {
        let reply = reply.into_iter().map(Body::Plain).collect();
        Ok((digest, Receipt { verdict: same(verdict)?, turn: turn.map(TurnId), input: input.map(DraftId), reply }))
    };
    Ok(Seen { at, answered: answered.map(receipt).transpose()? })
}
