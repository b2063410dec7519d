//! No shape of text makes its rendering grow faster than the text does.

use super::*;

fn rendered(text: &str) -> String {
    let parts = parts(text, Format::Markdown, Size { units: 3000, entities: 60 }, |_| String::new());
    parts.into_iter().map(|part| part.plain).collect()
}

#[test]
fn a_rendering_is_at_most_a_fixed_multiple_of_its_text() {
    let (url, wide) = (format!("https://e.com/{}", "u".repeat(1900)), "w".repeat(60));
    let shapes = [
        ("a link over many styles", format!("[{}]({url})", "*a* b ".repeat(5000))),
        ("a link over many lines", format!("[{}a]({url})", "a\n".repeat(5000))),
        ("many uses of one link", format!("[x]: {url}\n\n{}", "[x] ".repeat(9000))),
        (
            "wide columns of empty cells",
            format!(
                "{}\n{}\n{}",
                format!("|{wide}").repeat(20),
                "|-".repeat(20),
                format!("{}x\n", "|".repeat(20)).repeat(2000)
            ),
        ),
        ("rows that lack their cells", format!("{}\n{}\n{}", "|a".repeat(200), "|-".repeat(200), "|b\n".repeat(2000))),
        ("lazy lines in a deep list", format!("{}{}", "- ".repeat(7), "a\n".repeat(9000))),
    ];
    for (shape, text) in shapes {
        for output in [rendered(&text), to_html(&text)] {
            assert!(output.len() <= 20 * text.len(), "{shape}: {} bytes of {}", output.len(), text.len());
        }
    }
}

#[test]
fn a_link_with_many_styles_keeps_its_words_and_its_target() {
    let url = format!("https://e.com/{}", "u".repeat(200));
    assert_eq!(rendered(&format!("[{}]({url})", "*a* b ".repeat(20))), format!("{} {url}", "a b ".repeat(20)));
    assert_eq!(rendered("[*a* b](https://e.com)"), "a (https://e.com) b (https://e.com)");
}
