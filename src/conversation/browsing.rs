//! The buttons by which a person walks through a folder, or through the files of a diff.

use crate::model::{Button, Buttons, Command, DiffRequest, FileNotice, Label, Named, Notice};

const MOST_BUTTONS: usize = 30;
const LABEL_CHARS: usize = 22;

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
        Notice::File(FileNotice::Changes { paths, what, .. }) => {
            (1..).zip(paths).map(|(file, path)| page_button(Label::Text(end_of(path)), what, (file, 1))).collect()
        }
        Notice::File(FileNotice::Hunks { what, previous, next, .. }) => {
            let pages = [(Label::PreviousPage, previous), (Label::NextPage, next)];
            pages.into_iter().filter_map(|(label, page)| Some(page_button(label, what, (*page)?))).collect()
        }
        _ => return Vec::new(),
    };
    let fitting: Vec<_> = all.into_iter().filter(Button::fits).take(MOST_BUTTONS).collect();
    fitting.chunks(2).map(<[_]>::to_vec).collect()
}

fn page_button(label: Label, what: &str, page: (u32, u32)) -> Button {
    Button::new(label, Command::Diff(DiffRequest { what: what.into(), page: Some(page) }))
}

/// A phone cuts a label at its end, where a path says most.
fn end_of(path: &str) -> String {
    path.char_indices().nth_back(LABEL_CHARS).map_or(path.into(), |(at, _)| format!("…{}", &path[at..]))
}
