//! Reads a rich message as Markdown.

use serde::Deserialize;
use serde_json::Value;

use super::media;
use crate::inbound::Reading;
use crate::json::{Loose, typed};

#[derive(Default, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Kind {
    #[serde(alias = "footer", alias = "thinking", alias = "collage", alias = "slideshow", alias = "details")]
    Paragraph,
    Heading,
    Pre,
    #[serde(alias = "expandable_blockquote", alias = "pullquote")]
    Blockquote,
    List,
    Table,
    Divider,
    MathematicalExpression,
    Buttons,
    #[serde(alias = "animation", alias = "audio", alias = "document", alias = "video", alias = "voice_note")]
    Photo,
    Anchor,
    #[default]
    #[serde(other)]
    Unknown,
}

pub(super) struct Reader<'a> {
    bot: &'a str,
    pub reading: Reading,
    pub mentions_bot: bool,
}

impl<'a> Reader<'a> {
    /// `bot` is the bot's username, which is left out.
    pub fn read(message: &Value, bot: &'a str) -> Self {
        let mut reader = Self { bot, reading: Reading::default(), mentions_bot: false };
        reader.reading.text = reader.blocks(&message["blocks"]).trim().into();
        reader
    }

    fn blocks(&mut self, blocks: &Value) -> String {
        joined(blocks.items().iter().map(|block| self.block(block)), "\n\n")
    }

    fn block(&mut self, block: &Value) -> String {
        let text =
            joined([self.text(&block["summary"]), self.text(&block["text"]), self.blocks(&block["blocks"])], "\n\n");
        let body = match typed(&block["type"]) {
            Kind::Paragraph | Kind::Anchor => text,
            Kind::Heading => format!("{} {text}", "#".repeat(block["size"].count().clamp(1, 6) as usize)),
            Kind::Pre => format!("```{}\n{text}\n```", block["language"].text()),
            Kind::Blockquote => format!("> {}", text.replace('\n', "\n> ")),
            Kind::List => joined(block["items"].items().iter().map(|item| self.item(item)), "\n"),
            Kind::Table => self.table(block["cells"].items()),
            Kind::Divider => "---".into(),
            Kind::MathematicalExpression => format!("$${}$$", block["expression"].text()),
            Kind::Buttons => joined(block["buttons"].items().iter().map(|button| self.text(button)), " "),
            kind @ (Kind::Photo | Kind::Unknown) => {
                let file = media::file(block);
                self.reading.unread |= file.is_none() || matches!(kind, Kind::Unknown);
                self.reading.files.extend(file);
                text
            }
        };
        let notes = [&block["caption"], &block["caption"]["credit"], &block["credit"]].map(|note| self.text(note));
        joined([body].into_iter().chain(notes), "\n")
    }

    fn item(&mut self, item: &Value) -> String {
        let tick = match item["has_checkbox"] == true {
            true if item["is_checked"] == true => "[x] ",
            true => "[ ] ",
            false => "",
        };
        let label = item["label"].given().unwrap_or("-".into());
        format!("{label} {tick}{}", self.blocks(&item["blocks"]).replace('\n', "\n  "))
    }

    fn table(&mut self, rows: &[Value]) -> String {
        let mut cell = |cell| format!(" {} |", self.text(cell).replace('|', "\\|").replace('\n', " "));
        let mut lines: Vec<_> =
            rows.iter().map(|row| format!("|{}", row.items().iter().map(&mut cell).collect::<String>())).collect();
        if let Some(head) = rows.first() {
            lines.insert(1, format!("|{}", "---|".repeat(head.items().len())));
        }
        lines.join("\n")
    }

    /// A string, a list, or a style around either. An unknown style keeps its words.
    fn text(&mut self, text: &Value) -> String {
        let inner = match text {
            Value::Object(_) => self.text(&text["text"]),
            Value::Array(pieces) => return pieces.iter().map(|piece| self.text(piece)).collect(),
            other => return other.text().into(),
        };
        match text["type"].text() {
            "mention" if text["username"].text().trim_start_matches('@').eq_ignore_ascii_case(self.bot) => {
                self.mentions_bot = true;
                String::new()
            }
            "code" => format!("`{inner}`"),
            "strikethrough" => format!("~~{inner}~~"),
            "superscript" => format!("^{inner}"),
            "custom_emoji" => text["alternative_text"].text().into(),
            "mathematical_expression" => format!("${}$", text["expression"].text()),
            "button" => self.text(&text["button"]),
            _ => match text["url"].given().filter(|url| *url != inner) {
                Some(url) => format!("[{inner}]({url})"),
                None => inner,
            },
        }
    }
}

fn joined(pieces: impl IntoIterator<Item = String>, between: &str) -> String {
    pieces.into_iter().filter(|piece| !piece.is_empty()).collect::<Vec<_>>().join(between)
}
