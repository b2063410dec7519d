//! The rules of docs/contributors/architecture.md about which module may import which.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use proc_macro2::{Delimiter, TokenStream, TokenTree};

/// A module's path, as `["runtime", "codec"]`.
type Module = Vec<String>;
type Imports = BTreeMap<Module, BTreeSet<Module>>;

/// Each module's source, without its tests.
fn sources(folder: &Path, module: &[String], found: &mut BTreeMap<Module, String>) {
    for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        let name = path.file_stem().unwrap().to_str().unwrap().to_owned();
        let own =
            if ["mod", "main", "lib"].contains(&name.as_str()) { module.to_vec() } else { [module, &[name]].concat() };
        if own.last().is_some_and(|name| name.ends_with("tests") || name == "vectors") {
            continue;
        } else if path.is_dir() {
            sources(&path, &own, found);
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            let source = std::fs::read_to_string(path).unwrap();
            found.insert(
                own,
                source
                    .replace("pub(super) mod tests", "mod tests")
                    .split("#[cfg(test)]\nmod tests {")
                    .next()
                    .unwrap()
                    .into(),
            );
        }
    }
}

/// Every path in `tokens`, with `a::{b, c}` spelled out as two.
fn paths(tokens: TokenStream, prefix: &[String], found: &mut Vec<Vec<String>>) {
    let (mut path, mut colons) = (Vec::new(), 0);
    for token in tokens {
        let continues = colons == 2;
        colons = if matches!(&token, TokenTree::Punct(sign) if sign.as_char() == ':') { colons + 1 } else { 0 };
        match token {
            TokenTree::Ident(name) if continues => path.push(name.to_string()),
            TokenTree::Ident(name) => found.push(std::mem::replace(&mut path, [prefix, &[name.to_string()]].concat())),
            TokenTree::Group(group) if continues && group.delimiter() == Delimiter::Brace => {
                paths(group.stream(), &std::mem::take(&mut path), found)
            }
            // The path in `pub(in …)` imports nothing.
            TokenTree::Group(group) if group.stream().to_string().starts_with("in ") => {}
            TokenTree::Group(group) => paths(group.stream(), &[], found),
            TokenTree::Punct(sign) if continues && sign.as_char() == '*' => path.push("*".into()),
            TokenTree::Punct(_) | TokenTree::Literal(_) => {}
        }
    }
    found.push(path);
}

/// A module counts as importing its children, so a child that imports from its parent makes a cycle.
fn imports(folder: &str) -> Imports {
    let mut modules = BTreeMap::new();
    sources(&Path::new(env!("CARGO_MANIFEST_DIR")).join(folder), &[], &mut modules);
    let imported_by = |(module, source): (&Module, &String)| {
        let mut found = Vec::new();
        paths(source.parse().unwrap(), &[], &mut found);
        let resolve = |path: Vec<String>| {
            let levels_up = path.iter().take_while(|name| *name == "super").count();
            let whole = match path.first()?.as_str() {
                _ if path.len() == 1 => return None,
                "crate" => path[1..].to_vec(),
                "super" => [&module[..module.len() - levels_up], &path[levels_up..]].concat(),
                _ => return None,
            };
            (0..=whole.len()).rev().map(|length| whole[..length].to_vec()).find(|start| modules.contains_key(start))
        };
        let children = modules.keys().filter(|other| other.split_last().is_some_and(|(_, parent)| parent == module));
        // A macro names its own module by the whole path.
        let others = found.into_iter().filter_map(resolve).filter(|other| other != module);
        (module.clone(), others.chain(children.cloned()).collect())
    };
    modules.iter().map(imported_by).collect()
}

/// The modules that lie on a cycle.
fn on_a_cycle(imports: &Imports) -> Vec<String> {
    let reaches_itself = |start: &&Module| {
        let (mut seen, mut next) = (BTreeSet::new(), Vec::from_iter(&imports[*start]));
        while let Some(module) = next.pop() {
            if seen.insert(module) {
                next.extend(&imports[module]);
            }
        }
        seen.contains(*start)
    };
    imports.keys().filter(reaches_itself).map(|module| module.join("::")).collect()
}

#[test]
fn no_module_imports_itself_by_way_of_others() {
    assert_eq!(on_a_cycle(&imports("channels/src")), [""; 0]);
    let mut imports = imports("src");
    assert_eq!(on_a_cycle(&imports), [""; 0]);

    let module = |path: &str| path.split("::").map(String::from).collect::<Module>();
    imports.get_mut(&module("runtime::codec")).unwrap().insert(module("runtime::claude"));
    assert!(on_a_cycle(&imports).contains(&"runtime::codec".into()));
}

#[test]
fn the_model_and_the_conversation_import_nothing_that_does_io() {
    let allowed =
        [("model", &["model"][..]), ("text", &["model", "text"]), ("conversation", &["model", "text", "conversation"])];
    for (module, imported) in imports("src") {
        let Some((_, allowed)) = allowed.iter().find(|(layer, _)| module.first().is_some_and(|top| top == layer))
        else {
            continue;
        };
        let strays: Vec<_> = imported.iter().filter(|other| !allowed.contains(&other[0].as_str())).collect();
        assert!(strays.is_empty(), "{module:?} imports {strays:?}");
    }
}
