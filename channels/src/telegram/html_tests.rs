use proptest::prelude::*;

use super::*;

fn render(text: &str, format: Format) -> Vec<Part> {
    super::render(text, format, false)
}

fn html(markdown: &str) -> String {
    let parts = render(markdown, Format::Markdown);
    assert_eq!(parts.len(), 1, "{parts:?}");
    parts[0].markup.clone()
}

/// The visible text of `markup`, which must be well nested.
fn visible(markup: &str) -> String {
    let (mut open, mut text) = (Vec::new(), String::new());
    for (index, piece) in markup.split('<').enumerate() {
        let (tag, words) = if index == 0 { ("", piece) } else { piece.split_once('>').unwrap() };
        match tag.strip_prefix('/') {
            Some(name) => assert_eq!(open.pop(), Some(name), "{markup}"),
            None if index > 0 => open.push(tag.split(' ').next().unwrap()),
            None => {}
        }
        text += words;
    }
    assert!(open.is_empty(), "{markup}");
    text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
}

fn assert_sendable(parts: &[Part]) {
    for part in parts {
        for text in [visible(&part.markup), part.plain.clone()] {
            assert!(!text.trim().is_empty());
            assert!(text.encode_utf16().count() <= 4096);
        }
    }
}

/// The first byte picks where the rest is shown.
#[test]
fn fuzz_markdown() {
    crate::fuzzing::fuzz("markdown", |input| {
        let telegram = |text: &str| assert_sendable(&render(text, Format::Markdown));
        let checks: [fn(&str); 8] = [
            telegram,
            crate::markdown::check_page,
            crate::discord::check_rendering,
            crate::feishu::check_rendering,
            crate::dingtalk::check_rendering,
            crate::wecom::check_rendering,
            crate::matrix::check_rendering,
            crate::slack::check_rendering,
        ];
        let Some((place, text)) = input.split_first() else { return };
        checks[usize::from(*place) % checks.len()](&String::from_utf8_lossy(text));
    });
}

#[test]
fn styles_become_tags() {
    assert_eq!(
        html("## Plan\n\n**a** *b* ~~c~~ `d<e>`"),
        "<b>Plan</b>\n\n<b>a</b> <i>b</i> <s>c</s> <code>d&lt;e&gt;</code>"
    );
    assert_eq!(html("**注意：**请看"), "<b>注意：</b>请看");
    assert_eq!(html("__very bold__ and _slanted_."), "<b>very bold</b> and <i>slanted</i>.");
    assert_eq!(html("> one\n>\n> two"), "<blockquote>one\n\ntwo</blockquote>");
}

#[test]
fn what_programmers_type_stays_as_typed() {
    for text in [
        "edit __init__.py and pkg/__main__.py",
        "call __str__ on my_file_name.rs",
        "2*3*4 and a * b",
        "x**2 + y**2",
        "src/*/tests/*.rs",
        "src/**/a/**/b",
        "1~2 or 3~4 days",
        "Vec<String> && Option<T>",
        "<div>\nraw\n</div>",
        "[ERROR]: failed",
        r"见 C:\Users\me\.config\_x\a.txt。",
        r"\\server\share and %USERPROFILE%\.claude\settings.json",
        r"\d+\.\d+",
    ] {
        assert_eq!(visible(&html(text)), text);
        assert_eq!(visible(&html(&text.replace('\n', "\r\n"))), text);
    }
    assert_eq!(
        html("- 见 __init__.py\n\n> a/__init__.py"),
        "• 见 __init__.py\n\n<blockquote>a/__init__.py</blockquote>"
    );
    assert!(html("| f |\n|---|\n| __init__.py |").contains("__init__.py"));
    assert_eq!(html(r"C:\\Users\\me my\_file `C:\a\.b`"), r"C:\Users\me my_file <code>C:\a\.b</code>");
}

#[test]
fn code_is_untouched() {
    assert_eq!(
        html("```rust,ignore\n\tlet a = *b & **c; // @bob\n\n  <x>\n```"),
        "<pre><code class=\"language-rust\">\tlet a = *b &amp; **c; // @bob\n\n  &lt;x&gt;</code></pre>"
    );
    assert_eq!(html("```\"><b>\nx\n```"), "\"&gt;&lt;b&gt;\n\n<pre>x</pre>");
}

#[test]
fn lists_keep_their_shape() {
    assert_eq!(
        html("Steps:\n\n3. a\n4. b\n   - c\n   - [x] d\n\nEnd"),
        "Steps:\n\n3. a\n4. b\n   • c\n   • [x] d\n\nEnd"
    );
}

#[test]
fn tables_align_by_display_width() {
    assert_eq!(
        html("| name | size |\n|---|--:|\n| 文件 | 7 |\n| `a_b.rs` | 1024 |"),
        "<pre>name   │ size\n───────┼─────\n文件   │    7\na_b.rs │ 1024</pre>"
    );
}

#[test]
fn only_web_links_are_live() {
    assert_eq!(
        html("[docs](https://example.com/?a=1&b=\"2\")"),
        "<a href=\"https://example.com/?a=1&amp;b=&quot;2&quot;\">docs</a>"
    );
    assert_eq!(html("[Ada](tg://user?id=1) in [main](src/main.rs)"), "Ada (tg://user?id=1) in main (src/main.rs)");
    assert_eq!(render("[docs](https://example.com)", Format::Markdown)[0].plain, "docs (https://example.com)");
}

#[test]
fn an_agent_cannot_mention_or_offer_a_command() {
    assert_eq!(
        html("ask @ada, tap /approve; a@b.c /usr/bin https://x.y/z"),
        "ask <code>@ada</code>, tap <code>/approve</code>; a@b.c /usr/bin https://x.y/z"
    );
    assert_eq!(render("**Send** /retry <now>", Format::Plain)[0].markup, "**Send** /retry &lt;now&gt;");
}

#[test]
fn a_block_that_fits_a_message_is_not_cut() {
    let code: String = (0..40).map(|n| format!("let v{n} = {n};\n")).collect();
    let parts = render(&format!("{}\n\n```rust\n{code}```", "word ".repeat(780)), Format::Markdown);
    assert_sendable(&parts);
    assert_eq!(parts.len(), 2);
    assert_eq!(parts[1].plain, code.trim_end());
}

#[test]
fn a_long_block_is_reopened_with_its_language() {
    let code: String = (0..400).map(|n| format!("let v{n} = \"🧵 行\";\n")).collect();
    let parts = render(&format!("```rust\n{code}```"), Format::Markdown);
    assert_sendable(&parts);
    assert!(parts.len() > 1 && parts.iter().all(|part| part.markup.starts_with("<pre><code class=\"language-rust\">")));
    assert_eq!(parts.iter().map(|part| visible(&part.markup) + "\n").collect::<String>(), code);
}

#[test]
fn styling_is_spread_so_that_none_is_dropped() {
    let parts = render(&"`a` ".repeat(250), Format::Markdown);
    assert_eq!(parts.iter().map(|part| part.markup.matches("<code>").count()).collect::<Vec<_>>(), [100, 100, 50]);
}

#[test]
fn deep_nesting_and_empty_markup_still_show() {
    assert!(html(&format!("{} deep", ">".repeat(50_000))).contains("deep"));
    assert!(
        render(&format!("{0}deep{0}", "**".repeat(20_000)), Format::Markdown).iter().any(|p| p.plain.contains("deep"))
    );
    assert_eq!(html("```\n```"), "```\n```");
}

#[test]
fn what_a_fence_says_beside_its_language_is_shown() {
    assert_eq!(visible(&html("~~~ 配置 a.toml\nx = 1\n~~~")), "配置 a.toml\n\nx = 1");
}

proptest! {
    #[test]
    fn every_part_is_sendable_and_no_word_is_lost(pieces in prop::collection::vec((0..20usize, 1..1500usize), 1..40)) {
        const MARKS: [&str; 16] =
            ["**", "*", "__", "`", "\n```\n", "\n\n", "\n", "\n- ", "\n> ", "<b>", "&", " ", "~~", "\n# ", "@a", " [x](https://e.x) "];
        let markdown: String = pieces.iter().map(|&(pick, times)| match pick {
            16 | 17 => "字".repeat(times),
            18 => "🧵字 ".repeat(times),
            19 => "字\n".repeat(times / 10),
            _ => MARKS[pick].to_owned(),
        }).collect();
        let parts = render(&markdown, Format::Markdown);
        assert_sendable(&parts);
        let shown: usize = parts.iter().map(|part| visible(&part.markup).matches('字').count()).sum();
        prop_assert_eq!(shown, markdown.matches('字').count());
    }

    #[test]
    fn no_text_breaks_the_markup(text in crate::vectors::hostile_markdown()) {
        assert_sendable(&render(&text, Format::Markdown));
    }
}
