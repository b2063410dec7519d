//! The buttons by which a person walks through a folder, or through the files of a diff.

use crate::model::{Button, Buttons, Command, FileNotice, Label, Named, Notice};

const MOST_BUTTONS: usize = 30;

pub fn buttons(notice: &Notice) -> Buttons {
    let button = |label: &str, command: fn(Named) -> Command, argument: String| {
        Button::new(Label::Text(label.into()), command(Named(Some(argument))))
    };
    let all: Vec<_> = match notice {
        Notice::File(FileNotice::Listing { folder, names, .. }) => {
            let parent = folder.trim_end_matches('/').rsplit_once('/').map_or(".", |(parent, _)| parent);
            let up = (!folder.is_empty()).then(|| button("..", Command::Ls, parent.into()));
            let entry = |name: &String| {
                button(name, if name.ends_with('/') { Command::Ls } else { Command::Get }, format!("{folder}{name}"))
            };
            up.into_iter().chain(names.iter().map(entry)).collect()
        }
        Notice::File(FileNotice::Changes { paths, base, .. }) => {
            let against = if base.is_empty() { String::new() } else { format!("{base} ") };
            // With `./`, a file is never taken for a branch.
            paths.iter().map(|path| button(path, Command::Diff, format!("{against}./{path}"))).collect()
        }
        _ => return Vec::new(),
    };
    let fitting: Vec<_> = all.into_iter().filter(Button::fits).take(MOST_BUTTONS).collect();
    fitting.chunks(2).map(<[_]>::to_vec).collect()
}
