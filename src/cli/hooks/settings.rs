//! Adds the hooks to an agent's settings, and takes them out. The rest of the file keeps its order.

use std::fs;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::paths;
use crate::runtime::hooks::{EVENTS, OWN_AGENT};

/// The gateway ends every wait itself, after `approval_seconds`, which is a week at most.
const TIMEOUT_SECONDS: u32 = 7 * 24 * 3600;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
enum Json {
    Object(Object),
    List(Vec<Json>),
    Other(Value),
}

type Object = IndexMap<String, Json>;

pub struct Settings {
    pub file: PathBuf,
    text: String,
    /// Without our hooks.
    theirs: Object,
    had_ours: bool,
}

fn parse(text: &str) -> serde_json::Result<Object> {
    let text = text.trim_start_matches('\u{feff}').trim();
    if text.is_empty() { Ok(Object::new()) } else { serde_json::from_str(text) }
}

fn is_ours(hook: &Json) -> bool {
    let Json::Object(hook) = hook else { return false };
    matches!(hook.get("command"), Some(Json::Other(Value::String(line))) if line.contains(OWN_AGENT) && line.contains(" hooks relay "))
}

/// Takes out our hooks, and each list or object that held nothing else. Returns whether there were any.
fn strip(settings: &mut Object) -> bool {
    let Some(Json::Object(events)) = settings.get_mut("hooks") else { return false };
    let mut found = false;
    let mut was_only_ours = |group: &mut Json| {
        let Json::Object(group) = group else { return false };
        let Some(Json::List(hooks)) = group.get_mut("hooks") else { return false };
        let any = hooks.extract_if(.., |hook| is_ours(hook)).count() > 0;
        found |= any;
        any && hooks.is_empty()
    };
    events.retain(|_, groups| match groups {
        Json::List(groups) => groups.extract_if(.., &mut was_only_ours).count() == 0 || !groups.is_empty(),
        _ => true,
    });
    if found && events.is_empty() {
        settings.shift_remove("hooks");
    }
    found
}

fn add(settings: &mut Object, command: &str) -> anyhow::Result<()> {
    let group: Json = serde_json::from_value(
        json!({"hooks": [{"type": "command", "command": command, "timeout": TIMEOUT_SECONDS}]}),
    )?;
    let Json::Object(events) = settings.entry("hooks".into()).or_insert(Json::Object(Object::new())) else {
        anyhow::bail!("its `hooks` is no object");
    };
    for event in EVENTS {
        let Json::List(groups) = events.entry(event.into()).or_insert(Json::List(Vec::new())) else {
            anyhow::bail!("its `hooks.{event}` is no list");
        };
        groups.push(group.clone());
    }
    Ok(())
}

impl Settings {
    pub fn read(file: &Path) -> anyhow::Result<Self> {
        let text = if file.exists() { fs::read_to_string(file)? } else { String::new() };
        let mut theirs = parse(&text)?;
        Ok(Self { file: file.into(), had_ours: strip(&mut theirs), theirs, text })
    }

    /// The file's very bytes from before the install.
    fn copy(&self) -> PathBuf {
        self.file.with_added_extension("before-threadline")
    }

    pub fn install(self, command: &str) -> anyhow::Result<()> {
        let mut settings = self.theirs.clone();
        add(&mut settings, command)?;
        if self.file.exists() && !self.had_ours {
            paths::write_private(&self.copy(), &self.text)?;
        }
        self.write(&(serde_json::to_string_pretty(&settings)? + "\n"))
    }

    /// Returns whether it had the hooks. What has been changed since the install stays changed.
    pub fn remove(self) -> anyhow::Result<bool> {
        let is_unchanged = |before: &String| {
            parse(before).is_ok_and(|mut before| {
                add(&mut before, &format!("{OWN_AGENT} hooks relay ")).is_ok()
                    && strip(&mut before)
                    && before == self.theirs
            })
        };
        match fs::read_to_string(self.copy()).ok() {
            _ if !self.had_ours => {}
            Some(before) if is_unchanged(&before) => self.write(&before)?,
            None if self.theirs.is_empty() => {
                fs::remove_file(&self.file)?;
                // It goes only if the install has made it, and so it is empty.
                let _ = self.file.parent().map(fs::remove_dir);
            }
            _ => self.write(&(serde_json::to_string_pretty(&self.theirs)? + "\n"))?,
        }
        let _ = fs::remove_file(self.copy());
        Ok(self.had_ours)
    }

    /// A link stays a link, and the file keeps its rights.
    fn write(&self, text: &str) -> anyhow::Result<()> {
        let file = paths::real(&self.file);
        let rights = file.metadata().map(|before| before.permissions());
        file.parent().map(fs::create_dir_all).transpose()?;
        paths::write_private(&file, text)?;
        Ok(rights.map_or(Ok(()), |rights| fs::set_permissions(&file, rights))?)
    }
}
