//! All the providers of a config, and the choice among them.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::provider::{self, Backend, Kind};
use super::table::{Read, Table};
use crate::model::{Choice, Provider, nearest};

/// Two lists in step.
#[derive(Clone, Default)]
pub struct Providers {
    pub(super) public: Vec<Provider>,
    pub(super) backends: Vec<Arc<Backend>>,
    /// For each provider on this machine that has none of its own.
    pub(super) roots: Vec<std::path::PathBuf>,
}

impl Providers {
    pub fn iter(&self) -> impl Iterator<Item = (&Provider, &Arc<Backend>)> {
        self.public.iter().zip(&self.backends)
    }

    pub fn backend(&self, name: &str) -> Option<&Arc<Backend>> {
        self.position(name).map(|index| &self.backends[index])
    }

    fn position(&self, name: &str) -> Option<usize> {
        self.public.iter().position(|provider| provider.name == name)
    }

    pub(super) fn add(&mut self, (mut provider, backend): (Provider, Backend)) -> usize {
        let shared: Vec<_> =
            self.roots.iter().filter(|root| !provider.remote && !provider.roots.contains(root)).cloned().collect();
        provider.roots.extend(shared);
        self.add_with_own_roots((provider, backend))
    }

    pub(super) fn add_with_own_roots(&mut self, (provider, backend): (Provider, Backend)) -> usize {
        self.public.push(provider);
        self.backends.push(Arc::new(backend));
        self.public.len() - 1
    }

    /// A well-known agent needs no table here either, and then works where the one that names it does.
    pub(super) fn check_named(&mut self, name: &str, table: &Table<'_>) -> Read<()> {
        let Some(own) = self.position(name).map(|index| self.public[index].clone()) else { return Ok(()) };
        let delegates = own
            .delegates
            .iter()
            .map(|other| (other, "delegate_to", "takes the names of other providers, as [\"claude\", \"codex\"]"));
        let fallback =
            own.fallback.iter().map(|other| (other, "fallback", "takes the name of another provider, as \"codex\""));
        for (other, key, expected) in delegates.chain(fallback) {
            if self.position(other).is_none() && Kind::WELL_KNOWN.iter().any(|kind| kind.name() == other) {
                let (mut provider, mut backend) = provider::read(other, &table.empty())?;
                (provider.identity.workspace, provider.roots) = (own.identity.workspace.clone(), own.roots.clone());
                backend.workspace.clone_from(&own.identity.workspace);
                self.add_with_own_roots((provider, backend));
            }
            if self.position(other).is_none() || other == name {
                return Err(table.mistake(key, expected));
            }
        }
        Ok(())
    }

    /// Resolves the `provider` key of `table`, and says why it came out so.
    pub(super) fn choose(&mut self, table: &Table<'_>) -> Read<(usize, &'static str)> {
        let name = table.text("provider")?.map_or("auto".into(), |name| name.to_lowercase());
        let built_in = |kind: Kind| provider::read(kind.name(), &table.empty());
        if let Some(index) = self.position(&name) {
            return Ok((index, "named in the config"));
        }
        if name != "auto" {
            let kind = Kind::named(&name).filter(|kind| *kind == Kind::Echo || Kind::WELL_KNOWN.contains(kind));
            let configured = self.public.iter().map(|provider| provider.name.as_str());
            let names: BTreeSet<_> =
                configured.chain(["auto", "echo"]).chain(Kind::WELL_KNOWN.map(Kind::name)).collect();
            let unknown = || {
                let nearest = nearest(&name, names.iter().copied()).unwrap_or_default();
                let names = Vec::from_iter(names.iter().copied()).join(", ");
                table.mistake("provider", format!("should be one of: {names}; did you mean `{nearest}`?"))
            };
            return Ok((self.add(built_in(kind.ok_or_else(unknown)?)?), "named in the config"));
        }

        if self.public.len() == 1 {
            return Ok((0, "the only one configured"));
        }
        if let Some(index) = self.backends.iter().position(|backend| backend.program().is_some()) {
            return Ok((index, "the first agent found"));
        }
        for kind in Kind::WELL_KNOWN {
            let candidate = built_in(kind)?;
            if self.position(kind.name()).is_none() && candidate.1.program().is_some() {
                return Ok((self.add(candidate), "the first agent found on PATH"));
            }
        }
        let echo = match self.backends.iter().position(|backend| backend.kind == Kind::Echo) {
            Some(index) => index,
            None => self.add(built_in(Kind::Echo)?),
        };
        Ok((echo, "no agent was found on PATH; install Claude Code, Codex or Gemini CLI, or name a provider"))
    }
}
