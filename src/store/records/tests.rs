//! A snapshot of every stored field and variant, taken by asking each type what it would deserialise.

use std::cell::RefCell;
use std::collections::BTreeSet;

use serde::de::value::{Error, StrDeserializer};
use serde::de::{self, DeserializeOwned, DeserializeSeed, Visitor};

use super::{Erasure, Pointer, Seen, SentCopy, Stored, Undelivered};
use crate::model::*;

const SNAPSHOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/src/store/records/shapes.txt");

struct Shapes {
    lines: BTreeSet<String>,
    /// Every variant that exists, and those that have been made.
    variants: BTreeSet<String>,
    visited: BTreeSet<String>,
    dice: fastrand::Rng,
}

/// Makes up a value of whatever type asks, and notes that type under `place`.
#[derive(Clone)]
struct Probe<'a> {
    shapes: &'a RefCell<Shapes>,
    place: String,
}

/// The places of a sequence's items that are still to come.
struct Items<'a>(std::vec::IntoIter<Probe<'a>>);

impl<'a> Probe<'a> {
    fn note(&self, kind: &str) {
        self.shapes.borrow_mut().lines.insert(format!("{}: {kind}", self.place));
    }

    fn at(&self, place: String) -> Self {
        Self { shapes: self.shapes, place }
    }

    fn items(&self, owner: &str, names: impl IntoIterator<Item = impl std::fmt::Display>) -> Items<'a> {
        Items(names.into_iter().map(|name| self.at(format!("{owner}.{name}"))).collect::<Vec<_>>().into_iter())
    }
}

macro_rules! scalars {
    ($($method:ident $visit:ident $value:expr, $kind:literal;)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
            self.note($kind);
            visitor.$visit($value)
        }
    )*};
}

impl<'de> de::Deserializer<'de> for Probe<'_> {
    type Error = Error;

    scalars! {
        deserialize_any visit_bool true, "any JSON";
        deserialize_bool visit_bool true, "bool";
        deserialize_i32 visit_i32 1, "number";
        deserialize_i64 visit_i64 1, "number";
        deserialize_u16 visit_u16 1, "number";
        deserialize_u32 visit_u32 1, "number";
        deserialize_u64 visit_u64 1, "number";
        deserialize_f64 visit_f64 1.0, "fraction";
        deserialize_string visit_str "text", "text";
    }

    /// Times, and whatever else is parsed from a string.
    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let is_duration = (&visitor as &dyn de::Expected).to_string().contains("duration");
        self.note(if is_duration { "duration" } else { "time" });
        visitor.visit_str(if is_duration { "PT1S" } else { "2027-01-01T00:00:00Z" })
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_some(self.at(format!("{}?", self.place)))
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_seq(Items(vec![self.at(format!("{}[]", self.place))].into_iter()))
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.note("map");
        visitor.visit_map(de::value::MapDeserializer::new(std::iter::empty::<(&str, &str)>()))
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, length: usize, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_seq(self.items(&self.place, 0..length))
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_struct<V: Visitor<'de>>(self, name: &str, fields: &[&str], visitor: V) -> Result<V::Value, Error> {
        self.note(name);
        visitor.visit_seq(self.items(name, fields))
    }

    fn deserialize_enum<V: Visitor<'de>>(self, name: &str, variants: &[&str], visitor: V) -> Result<V::Value, Error> {
        self.note(name);
        let place = {
            let Shapes { variants: all, visited, dice, .. } = &mut *self.shapes.borrow_mut();
            let places: Vec<_> = variants.iter().map(|variant| format!("{name}::{variant}")).collect();
            let chosen = places[dice.usize(..places.len())].clone();
            all.extend(places);
            visited.insert(chosen.clone());
            chosen
        };
        visitor.visit_enum(self.at(place))
    }

    serde::forward_to_deserialize_any! {
        i8 i16 u8 f32 char bytes byte_buf unit unit_struct tuple_struct identifier ignored_any
    }
}

impl<'de> de::SeqAccess<'de> for Items<'_> {
    type Error = Error;

    fn next_element_seed<T: DeserializeSeed<'de>>(&mut self, seed: T) -> Result<Option<T::Value>, Error> {
        self.0.next().map(|probe| seed.deserialize(probe)).transpose()
    }
}

impl<'de> de::EnumAccess<'de> for Probe<'_> {
    type Error = Error;
    type Variant = Self;

    fn variant_seed<T: DeserializeSeed<'de>>(self, seed: T) -> Result<(T::Value, Self), Error> {
        Ok((seed.deserialize(StrDeserializer::new(self.place.rsplit("::").next().unwrap()))?, self))
    }
}

impl<'de> de::VariantAccess<'de> for Probe<'_> {
    type Error = Error;

    fn unit_variant(self) -> Result<(), Error> {
        self.note("nothing");
        Ok(())
    }

    fn newtype_variant_seed<T: DeserializeSeed<'de>>(self, seed: T) -> Result<T::Value, Error> {
        seed.deserialize(self)
    }

    fn tuple_variant<V: Visitor<'de>>(self, length: usize, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_seq(self.items(&self.place, 0..length))
    }

    fn struct_variant<V: Visitor<'de>>(self, fields: &[&str], visitor: V) -> Result<V::Value, Error> {
        visitor.visit_seq(self.items(&self.place, fields))
    }
}

/// Makes up one value, and checks that it reads back from its own JSON.
fn probe<T: DeserializeOwned + serde::Serialize>(shapes: &RefCell<Shapes>, kind: &str) {
    let json =
        serde_json::to_string(&T::deserialize(Probe { shapes, place: format!("(record) {kind}") }).unwrap()).unwrap();
    assert_eq!(serde_json::to_string(&serde_json::from_str::<T>(&json).unwrap()).unwrap(), json);
}

/// With `SAVE_SHAPES=1` it rewrites the snapshot. Once a format is released, a line may be added and never changed.
#[test]
fn what_is_stored_changes_only_on_purpose() {
    let (lines, variants, visited) = Default::default();
    let shapes = &RefCell::new(Shapes { lines, variants, visited, dice: fastrand::Rng::with_seed(1) });
    while shapes.borrow().variants.is_empty() || shapes.borrow().visited != shapes.borrow().variants {
        probe::<<State as Stored>::Record>(shapes, "state");
        probe::<<Draft as Stored>::Record>(shapes, "draft");
        probe::<<Session as Stored>::Record>(shapes, "session");
        probe::<<Entry as Stored>::Record>(shapes, "entry");
        probe::<<Outgoing as Stored>::Record>(shapes, "outbox");
        probe::<<LedgerRow as Stored>::Record>(shapes, "ledger");
        probe::<<Seen as Stored>::Record>(shapes, "seen");
        probe::<<Undelivered as Stored>::Record>(shapes, "undelivered");
        probe::<Vec<(Actor, Right)>>(shapes, "rights in use");
        probe::<Audited>(shapes, "audit");
        probe::<Guest>(shapes, "applicant, paired");
        probe::<Spent>(shapes, "spent");
        probe::<super::TopUps>(shapes, "top-ups");
        probe::<crate::model::Acquaintance>(shapes, "acquaintance");
        probe::<Erasure>(shapes, "erasure");
        probe::<Pointer>(shapes, "link, claim");
        probe::<SentCopy>(shapes, "copy");
        probe::<Login>(shapes, "login");
        probe::<ToolOutput>(shapes, "tool output");
        (0..20).for_each(|_| probe::<Notice>(shapes, "any notice"));
    }
    let lines = &shapes.borrow().lines;
    if std::env::var_os("SAVE_SHAPES").is_some() {
        std::fs::write(SNAPSHOT, lines.iter().map(|line| format!("{line}\n")).collect::<String>()).unwrap();
    }
    let saved: BTreeSet<_> = std::fs::read_to_string(SNAPSHOT).unwrap().lines().map(String::from).collect();
    let (gone, new): (Vec<_>, Vec<_>) = (saved.difference(lines).collect(), lines.difference(&saved).collect());
    assert!(gone.is_empty() && new.is_empty(), "gone: {gone:#?}\nnew: {new:#?}");
}
