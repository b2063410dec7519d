//! `/model` and `/effort`, by the provider's own lists.

use super::binding::Sessions;
use crate::conversation::context::Context;
use crate::model::{
    Button, Buttons, Catalogue, CatalogueUse, Command, CommandName, CommandNotice, ControlNotice, Job, Label, Misuse,
    Named, Notice, Right, nearest, snippet,
};

const MOST_MODELS: usize = 24;
const DEFAULT: &str = "default";

/// An agent that has not run yet has to be started for its lists, and the chat goes on meanwhile.
pub fn consult(purpose: CatalogueUse, sessions: &mut Sessions, cx: &mut Context) -> Result<(), Notice> {
    let provider = sessions.effective(cx).name;
    match cx.lookups.catalogue(&provider) {
        Some(catalogue) => serve(purpose, catalogue, sessions, cx),
        None => {
            cx.out.start_job(Job::Catalogue(provider, purpose));
            Ok(())
        }
    }
}

pub fn answered(
    provider: String,
    purpose: CatalogueUse,
    found: Result<Catalogue, String>,
    sessions: &mut Sessions,
    cx: &mut Context,
) -> Result<(), Notice> {
    match found {
        // The model has been set, and a turn will say what is wrong with the provider.
        Err(_) if matches!(purpose, CatalogueUse::CheckModel(_)) => Ok(()),
        Err(why) => Err(ControlNotice::NoCatalogue { provider, why: snippet(&why, 300) }.into()),
        Ok(catalogue) if provider == sessions.effective(cx).name => serve(purpose, &catalogue, sessions, cx),
        Ok(_) if matches!(purpose, CatalogueUse::CheckModel(_)) => Ok(()),
        Ok(_) => consult(purpose, sessions, cx),
    }
}

fn serve(
    purpose: CatalogueUse,
    catalogue: &Catalogue,
    sessions: &mut Sessions,
    cx: &mut Context,
) -> Result<(), Notice> {
    let own = sessions.effective(cx);
    let (provider, model) = (own.name, own.identity.model);
    let ids = || catalogue.models.iter().map(|model| model.id.as_str()).filter(|id| *id != DEFAULT);
    let efforts = catalogue.efforts_of(&model);
    match purpose {
        CatalogueUse::PickModel | CatalogueUse::CheckModel(_) if catalogue.models.is_empty() => {}
        CatalogueUse::PickModel => {
            let more = ids().count().saturating_sub(MOST_MODELS);
            cx.out.offer(
                ControlNotice::Models { provider, more },
                choices(ids().take(MOST_MODELS), &model, Command::Model),
            );
        }
        CatalogueUse::CheckModel(chosen) if chosen != model || catalogue.model(&model).is_some() => {}
        CatalogueUse::CheckModel(model) => {
            let is_near = |id: &&str| strsim::jaro_winkler(&model.to_lowercase(), id) > 0.8;
            let nearest = nearest(&model, ids().filter(is_near)).map(String::from);
            let button = nearest.as_deref().and_then(|id| choice(id, "", Command::Model));
            cx.out.offer(
                ControlNotice::ModelNotListed { provider, model, nearest },
                button.map(Button::alone).unwrap_or_default(),
            );
        }
        CatalogueUse::SetEffort(typed, by) if [DEFAULT, "reset"].contains(&typed.to_lowercase().as_str()) => {
            sessions.set_effort(&cx.permit(&by, Right::Chat)?, None, cx)
        }
        _ if efforts.is_empty() => return Err(ControlNotice::NoEfforts { provider }.into()),
        CatalogueUse::PickEffort => {
            let level = sessions.effort(cx);
            let buttons =
                choices(efforts.iter().map(String::as_str), level.as_deref().unwrap_or_default(), Command::Effort);
            cx.out.offer(ControlNotice::Effort { level, changed: false }, buttons);
        }
        CatalogueUse::SetEffort(typed, by) => {
            let misuse = || Misuse::not_one_of(&typed, efforts.iter().map(String::as_str).chain([DEFAULT]));
            let level = efforts.iter().find(|level| level.eq_ignore_ascii_case(typed.trim()));
            let level =
                level.ok_or_else(|| CommandNotice::Misused { command: CommandName::Effort, misuse: misuse() })?;
            sessions.set_effort(&cx.permit(&by, Right::Chat)?, Some(level.clone()), cx);
        }
    }
    Ok(())
}

fn choice(name: &str, current: &str, command: fn(Named) -> Command) -> Option<Button> {
    let tick = if name == current { "✓ " } else { "" };
    Some(Button::new(Label::Text(format!("{tick}{name}")), command(Named(Some(name.into()))))).filter(Button::fits)
}

fn choices<'a>(names: impl Iterator<Item = &'a str>, current: &str, command: fn(Named) -> Command) -> Buttons {
    let current = if current.is_empty() { DEFAULT } else { current };
    let buttons: Vec<_> = names.chain([DEFAULT]).filter_map(|name| choice(name, current, command)).collect();
    buttons.chunks(2).map(<[_]>::to_vec).collect()
}
