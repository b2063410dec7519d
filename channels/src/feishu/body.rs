//! Reads what a message says.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::inbound::{FileKind, Reading, RemoteFile};
use crate::json::{Loose, typed};

const PLACEHOLDER: &str = "@_user_";
/// What Feishu gives in place of a card that it will not show.
const CARD_WITHHELD: [&str; 2] = ["请升级至最新版本客户端", "upgrade to the latest version"];

#[derive(Default, Deserialize)]
#[serde(tag = "type", content = "content", rename_all = "snake_case")]
enum Kind {
    Text {
        text: String,
    },
    /// Perhaps inside a table of languages.
    Post(Value),
    Image(File),
    File(File),
    Audio(File),
    Media(File),
    Interactive(Value),
    /// A sticker, a folder, merged forwards, a shared chat, a location, or a kind that is newer than this code.
    #[default]
    #[serde(skip)]
    Unknown,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct File {
    image_key: String,
    file_key: String,
    file_name: Option<String>,
    is_folder: bool,
}

#[derive(Default, Deserialize)]
#[serde(tag = "tag", rename_all = "snake_case")]
enum Node {
    #[serde(alias = "md")]
    Text {
        #[serde(default)]
        text: String,
    },
    A {
        #[serde(default)]
        text: String,
        href: String,
    },
    At {
        user_id: String,
        #[serde(default)]
        user_name: String,
    },
    CodeBlock {
        #[serde(default)]
        language: String,
        text: String,
    },
    Emotion {
        emoji_type: String,
    },
    Hr,
    Img(File),
    Media(File),
    File(File),
    #[default]
    #[serde(other)]
    Unknown,
}

pub(super) struct Body<'a> {
    id: &'a str,
    bot: &'a str,
    mentions: &'a [Value],
    pub reading: Reading,
    pub mentions_bot: bool,
}

impl<'a> Body<'a> {
    pub fn new(id: &'a str, bot: &'a str, mentions: &'a Value) -> Self {
        Self { id, bot, mentions: mentions.items(), reading: Reading::default(), mentions_bot: false }
    }

    /// `content` is JSON in a string.
    pub fn read(mut self, kind: &Value, content: &Value) -> Self {
        self.reading.text = match typed(&json!({"type": kind, "content": content.inner()})) {
            Kind::Text { text } => self.fill(&text),
            Kind::Post(content) => self.post(&content),
            Kind::Image(file) => self.attach(FileKind::Image, file),
            Kind::File(file) => self.attach(FileKind::File, file),
            Kind::Audio(file) => self.attach(FileKind::Voice, file),
            Kind::Media(file) => self.attach(FileKind::Video, file),
            Kind::Interactive(card) => {
                let mut lines = Vec::new();
                self.card(&card, &mut lines);
                let withheld = CARD_WITHHELD.iter().any(|words| lines.iter().any(|line| line.contains(words)));
                if withheld || lines.is_empty() { self.skip() } else { lines.join("\n") }
            }
            Kind::Unknown => self.skip(),
        };
        self
    }

    fn skip(&mut self) -> String {
        self.reading.unread = true;
        String::new()
    }

    /// It leaves nothing in the text.
    fn attach(&mut self, kind: FileKind, file: File) -> String {
        let key = if kind == FileKind::Image { file.image_key } else { file.file_key };
        if key.is_empty() || file.is_folder {
            return self.skip();
        }
        let name = file.file_name.filter(|name| !name.is_empty());
        self.reading.files.push(RemoteFile::new(kind, format!("{} {key}", self.id), name));
        String::new()
    }

    /// What stands for the mention with that placeholder or open id.
    fn mention(&mut self, key: &str) -> Option<String> {
        let mention = self.mentions.iter().find(|mention| mention["key"] == key || mention["id"]["open_id"] == key)?;
        let ours = mention["id"]["open_id"] == self.bot;
        self.mentions_bot |= ours;
        Some(if ours { String::new() } else { format!("@{}", mention["name"].text()) })
    }

    /// Replaces whole placeholders, in one pass.
    fn fill(&mut self, text: &str) -> String {
        let mut pieces = text.split(PLACEHOLDER);
        let first = pieces.next().unwrap_or_default().to_owned();
        pieces.fold(first, |text, piece| {
            let (number, rest) = piece.split_at(piece.find(|c: char| !c.is_ascii_digit()).unwrap_or(piece.len()));
            let key = format!("{PLACEHOLDER}{number}");
            text + &self.mention(&key).unwrap_or(key) + rest
        })
    }

    fn post(&mut self, content: &Value) -> String {
        let by_locale = content.as_object().into_iter().flat_map(|locales| locales.values());
        let post = [content].into_iter().chain(by_locale).find(|post| post["content"].is_array()).unwrap_or(content);
        let lines =
            post["content"].items().iter().map(|line| line.items().iter().map(|node| self.node(node)).collect());
        let text = post["title"].given().into_iter().chain(lines).collect::<Vec<String>>().join("\n");
        for file in [post, content].into_iter().find_map(|post| post["files"].as_array()).into_iter().flatten() {
            self.attach(FileKind::File, typed(file));
        }
        text
    }

    fn node(&mut self, node: &Value) -> String {
        match typed(node) {
            Node::Text { text } => self.fill(&text),
            Node::A { text, href } if text == href => text,
            Node::A { text, href } => format!("[{text}]({href})"),
            Node::At { user_id, user_name } => self.mention(&user_id).unwrap_or_else(|| format!("@{user_name}")),
            Node::CodeBlock { language, text } => format!("```{}\n{}\n```", language.to_lowercase(), text.trim_end()),
            Node::Emotion { emoji_type } => format!("[{emoji_type}]"),
            Node::Hr => "---".into(),
            Node::Img(file) => self.attach(FileKind::Image, file),
            Node::Media(file) => self.attach(FileKind::Video, file),
            Node::File(file) => self.attach(FileKind::File, file),
            Node::Unknown => self.skip() + node["text"].text(),
        }
    }

    /// Cards have dozens of elements in three schemas, which all keep their words in the same few fields.
    fn card(&mut self, node: &Value, lines: &mut Vec<String>) {
        match node {
            Value::String(text) => lines.extend((!text.trim().is_empty()).then(|| self.fill(text))),
            Value::Array(nodes) => nodes.iter().for_each(|node| self.card(node, lines)),
            Value::Object(_) if ["img", "img_combination", "chart"].contains(&node["tag"].text()) => drop(self.skip()),
            Value::Object(_) => {
                self.card(&node["json_card"].inner(), lines);
                let fields = "header title subtitle body property content text display_name href url fields columns elements actions extra";
                fields.split(' ').for_each(|field| self.card(&node[field], lines));
                lines.extend(node["rows"].items().iter().map(Value::to_string));
            }
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn placeholders_are_whole_and_names_are_not_read_again() {
        let mention = |key, name| json!({"key": key, "name": name, "id": {"open_id": name}});
        let mentions = json!([mention("@_user_1", "_user_10"), mention("@_user_10", "bot")]);
        let mut body = Body::new("", "bot", &mentions);
        assert_eq!((body.fill("@_user_1 @_user_2").as_str(), body.mentions_bot), ("@_user_10 @_user_2", false));
        assert_eq!((body.fill("@_user_10/new").as_str(), body.mentions_bot), ("/new", true));
    }
}
