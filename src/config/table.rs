//! Reads typed values out of a TOML table. A mistake names its line and key, and never quotes a value.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::path::PathBuf;

use reqwest::Url;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::mistake::Mistake;
use super::source::Source;
use crate::model::{Choice, nearest};
use crate::paths;

/// Anything longer in a key's place is more likely a pasted secret than a slip.
const LONGEST_KEY_SHOWN: usize = 30;

pub(super) type Read<T> = Result<T, Mistake>;

type Value<'a> = &'a Spanned<DeValue<'a>>;

pub(super) struct Table<'a> {
    source: &'a Source,
    /// As in `channels.telegram`; empty at the top.
    name: String,
    at: usize,
    /// Each key, its offset in the file and its value, in the file's order.
    entries: Vec<(&'a str, usize, Value<'a>)>,
}

fn same_key(typed: &str, key: &str) -> bool {
    typed.replace('-', "_").eq_ignore_ascii_case(key)
}

impl<'a> Table<'a> {
    pub fn new(source: &'a Source, name: String, at: usize, table: Option<&'a DeTable<'a>>) -> Self {
        let mut entries: Vec<_> =
            table.into_iter().flatten().map(|(key, value)| (&**key.get_ref(), key.span().start, value)).collect();
        entries.sort_by_key(|(_, at, _)| *at);
        Self { source, name, at, entries }
    }

    /// A table with no keys, for a provider that is used without one.
    pub fn empty(&self) -> Self {
        Self::new(self.source, String::new(), self.at, None)
    }

    /// Refuses any key but `known`, and one given twice in different spellings.
    pub fn only(&self, known: &[&str]) -> Read<()> {
        for (index, (typed, at, _)) in self.entries.iter().enumerate() {
            let place = if self.name.is_empty() { "at the top level".into() } else { format!("in [{}]", self.name) };
            let problem = match known.iter().find(|key| same_key(typed, key)) {
                Some(key) if self.entries[..index].iter().any(|(earlier, ..)| same_key(earlier, key)) => {
                    format!("`{key}` is set twice {place}")
                }
                Some(_) => continue,
                None if typed.len() > LONGEST_KEY_SHOWN => {
                    format!("unknown key {place}; it takes {}", known.join(", "))
                }
                None if !self.name.is_empty() && TOP_KEYS.iter().any(|key| same_key(typed, key)) => {
                    format!("unknown key `{typed}` {place}; it belongs at the top level, above the first table")
                }
                None => {
                    let nearest = nearest(typed, known.iter().copied()).unwrap_or_default();
                    format!("unknown key `{typed}` {place}; did you mean `{nearest}`?")
                }
            };
            return Err(self.source.mistake(*at, problem));
        }
        Ok(())
    }

    fn find(&self, key: &str) -> Option<(usize, Value<'a>)> {
        self.entries.iter().find(|(typed, ..)| same_key(typed, key)).map(|(_, at, value)| (*at, *value))
    }

    pub fn has(&self, key: &str) -> bool {
        self.find(key).is_some()
    }

    fn path_to(&self, key: &str) -> String {
        if self.name.is_empty() { key.to_owned() } else { format!("{}.{key}", self.name) }
    }

    /// A mistake in `key`, or at the table's header if the key is missing.
    pub fn mistake(&self, key: &str, problem: impl std::fmt::Display) -> Mistake {
        self.source.mistake(self.find(key).map_or(self.at, |(at, _)| at), format!("`{}` {problem}", self.path_to(key)))
    }

    /// A string with its variables filled in, or a number or boolean as it is written.
    fn scalar(&self, key: &str, value: Value<'_>) -> Read<String> {
        let mistake = |problem| self.source.mistake(value.span().start, format!("`{}` {problem}", self.path_to(key)));
        match value.get_ref() {
            DeValue::String(text) => self.source.expand(text).map_err(|name| {
                mistake(format!("needs the variable {name}; set it in the environment, or in .env beside the config"))
            }),
            DeValue::Integer(number) if number.radix() == 10 => Ok(number.as_str().to_owned()),
            DeValue::Float(number) => Ok(number.as_str().to_owned()),
            DeValue::Boolean(flag) => Ok(flag.to_string()),
            other => Err(mistake(format!("should be text or a number, not this {}", other.type_str()))),
        }
    }

    /// Trimmed. An empty value counts as unset.
    pub fn text(&self, key: &str) -> Read<Option<String>> {
        let text = self.find(key).map(|(_, value)| self.scalar(key, value)).transpose()?;
        Ok(text.map(|text| text.trim().replace("\r\n", "\n")).filter(|text| !text.is_empty()))
    }

    pub fn required(&self, key: &str, hint: &str) -> Read<String> {
        self.text(key)?.ok_or_else(|| self.mistake(key, format!("is missing: {hint}")))
    }

    /// Whether `key` is a string that names an unset variable.
    pub fn lacks_variable(&self, key: &str) -> bool {
        self.find(key)
            .and_then(|(_, value)| value.get_ref().as_str())
            .is_some_and(|text| self.source.expand(text).is_err())
    }

    /// One value alone counts as a list of one.
    pub fn list(&self, key: &str) -> Read<Option<Vec<String>>> {
        let items = |value: Value<'a>| value.get_ref().as_array().map_or(vec![value], |array| array.iter().collect());
        self.find(key)
            .map(|(_, value)| items(value).into_iter().map(|item| self.scalar(key, item)).collect())
            .transpose()
    }

    pub fn number<N>(&self, key: &str, range: RangeInclusive<N>) -> Read<Option<N>>
    where
        N: std::str::FromStr + PartialOrd + std::fmt::Display,
    {
        let wrong = || self.mistake(key, format!("should be a number from {} to {}", range.start(), range.end()));
        self.text(key)?
            .map(|text| text.parse().ok().filter(|number| range.contains(number)).ok_or_else(wrong))
            .transpose()
    }

    pub fn choice<C: Choice>(&self, key: &str) -> Read<Option<C>> {
        let wrong = || self.mistake(key, format!("should be one of: {}", C::names().join(", ")));
        self.text(key)?.map(|text| C::named(&text).ok_or_else(wrong)).transpose()
    }

    /// The place of the value among `names`.
    pub fn one_of(&self, key: &str, names: &[&str]) -> Read<Option<usize>> {
        let wrong = || self.mistake(key, format!("should be one of: {}", names.join(", ")));
        self.text(key)?
            .map(|text| names.iter().position(|name| name.eq_ignore_ascii_case(&text)).ok_or_else(wrong))
            .transpose()
    }

    pub fn flag(&self, key: &str) -> Read<Option<bool>> {
        Ok(self.one_of(key, &["true", "false"])?.map(|place| place == 0))
    }

    pub fn path(&self, key: &str) -> Read<Option<PathBuf>> {
        Ok(self.text(key)?.map(|typed| self.resolve(&typed)))
    }

    pub fn resolve(&self, typed: &str) -> PathBuf {
        paths::real(&paths::expand(&self.source.folder, typed.trim()))
    }

    pub fn url(&self, key: &str, schemes: &[&str]) -> Read<Option<Url>> {
        let wrong = || self.mistake(key, format!("should be a URL that begins with {}://", schemes.join(":// or ")));
        let parse =
            |text: String| Url::parse(&text).ok().filter(|url| schemes.contains(&url.scheme()) && url.has_host());
        self.text(key)?.map(|text| parse(text).ok_or_else(wrong)).transpose()
    }

    fn nested(&self, key: &str, found: Option<(usize, Value<'a>)>) -> Read<Self> {
        let name = self.path_to(key);
        let Some((at, value)) = found else { return Ok(Self::new(self.source, name, self.at, None)) };
        let problem = || self.source.mistake(at, format!("`{name}` should be a table, as [{name}]"));
        let table = value.get_ref().as_table().ok_or_else(problem)?;
        Ok(Self::new(self.source, name, at, Some(table)))
    }

    /// An absent table reads as an empty one.
    pub fn table(&self, key: &str) -> Read<Self> {
        self.nested(key, self.find(key))
    }

    /// The tables under `key`, with their names in lower case.
    pub fn named_tables(&self, key: &str) -> Read<Vec<(String, Self)>> {
        let outer = self.table(key)?;
        let mut tables: Vec<(String, Self)> = Vec::new();
        for &(typed, at, value) in &outer.entries {
            let name = typed.to_lowercase();
            if name.is_empty() || name.len() > 40 || !name.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c)) {
                return Err(self
                    .source
                    .mistake(at, format!("a name under [{key}] is up to 40 letters, digits, `_`, `-` or `.`")));
            }
            if tables.iter().any(|(earlier, _)| *earlier == name) {
                return Err(self.source.mistake(at, format!("[{key}.{name}] is there twice")));
            }
            let table = outer.nested(&name, Some((at, value)))?;
            tables.push((name, table));
        }
        Ok(tables)
    }

    pub fn outline(&self) -> Vec<(String, String)> {
        let leaves =
            |&(key, at, value): &(&str, usize, Value<'a>)| match self.nested(&key.to_lowercase(), Some((at, value))) {
                Ok(table) => table.outline(),
                Err(_) => vec![(self.path_to(&key.to_lowercase()), self.source.text[value.span()].to_owned())],
            };
        self.entries.iter().flat_map(leaves).collect()
    }

    /// A table of free keys, such as `env`.
    pub fn map(&self, key: &str) -> Read<BTreeMap<String, String>> {
        let table = self.table(key)?;
        table
            .entries
            .iter()
            .map(|(name, _, value)| Ok((name.to_string(), table.scalar(name, value)?.trim().to_owned())))
            .collect()
    }

    /// The place among `kinds` of `kind`, which defaults to the table's name.
    pub fn kind_among(&self, table_name: &str, kinds: &[&str]) -> Read<usize> {
        self.one_of("kind", kinds)?.or_else(|| kinds.iter().position(|kind| *kind == table_name)).ok_or_else(|| {
            let (nearest, kinds) = (nearest(table_name, kinds.iter().copied()).unwrap_or_default(), kinds.join(", "));
            self.mistake(
                "kind",
                format!(
                    "is missing, and the table's name is no kind (the nearest is `{nearest}`); the kinds are: {kinds}"
                ),
            )
        })
    }
}

pub(super) const TOP_KEYS: &[&str] = &[
    "provider",
    "data_dir",
    "roots",
    "language",
    "timezone",
    "budgets",
    "retention",
    "store",
    "log",
    "server",
    "conversations",
    "pool",
    "transcription",
    "providers",
    "channels",
];
