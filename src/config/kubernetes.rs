//! `[providers.*.kubernetes]`.

use std::path::PathBuf;

use super::table::{Read, Table};
use crate::model::tidy_path;

pub(super) const KEYS: &[&str] =
    &["image", "namespace", "kubectl", "cpu", "memory", "storage", "storage_class", "home", "user", "idle_seconds"];

/// What each conversation's pod is like.
#[derive(Clone, Debug, PartialEq)]
pub struct Kubernetes {
    pub image: String,
    pub cpu: String,
    pub memory: String,
    pub storage: String,
    pub storage_class: Option<String>,
    /// Where its volume is mounted.
    pub home: PathBuf,
    pub user: u32,
    /// How long it stays once nothing runs in it.
    pub idle_seconds: u32,
}

pub(super) fn read(table: &Table<'_>) -> Read<Kubernetes> {
    table.only(KEYS)?;
    let quantity = |key, default: &str, units: &[&str]| {
        let text = table.text(key)?.unwrap_or(default.into());
        let unit = text.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
        let number = text[..text.len() - unit.len()].parse::<f64>().ok().filter(|number| *number > 0.0);
        // Letter case is not forgiven, since 512m is half a byte to Kubernetes.
        match number.filter(|_| units.contains(&unit.trim())) {
            Some(_) => Ok(text.replace(' ', "")),
            None => Err(table.mistake(key, format!("should be a quantity as Kubernetes writes it, such as {default}"))),
        }
    };
    let sizes = ["Mi", "Gi", "Ti", "M", "G", "T"];
    let home = table.text("home")?.unwrap_or("/home/node".into());
    if !home.starts_with('/') {
        return Err(table.mistake("home", "should be a whole path in the pod, as /home/node"));
    }
    Ok(Kubernetes {
        image: table.required("image", "an image that has the agent, such as the gateway's own")?,
        cpu: quantity("cpu", "1", &["", "m"])?,
        memory: quantity("memory", "2Gi", &sizes)?,
        storage: quantity("storage", "10Gi", &sizes)?,
        storage_class: table.text("storage_class")?,
        home: tidy_path(home.as_ref()),
        user: table.number("user", 1..=i32::MAX as u32)?.unwrap_or(1000),
        idle_seconds: table.number("idle_seconds", 5..=86_400)?.unwrap_or(60),
    })
}
