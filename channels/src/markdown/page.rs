//! Markdown as HTML for a web page, read the same way as for a chat.

use comrak::nodes::{Node, NodeCode, NodeCodeBlock, NodeValue};
use comrak::{Arena, format_html, parse_document};

use super::inline::Source;

/// Raw HTML stays text, and an image becomes a link, so nothing loads or runs. A link that is not to the web, such as
/// one to a file, shows its target.
pub fn to_html(markdown: &str) -> String {
    let markdown = &*super::as_typed::protect(markdown);
    let (arena, source, mut options) = (Arena::new(), Source::new(markdown), super::parse::options(markdown));
    (options.render.escape, options.render.hardbreaks, options.extension.autolink) = (true, true, true);
    let root = parse_document(&arena, markdown, &options);
    let text = |text: String| arena.alloc(NodeValue::Text(text.into()).into());
    for node in root.descendants().collect::<Vec<_>>() {
        if let Some(delimiter) = source.literal_delimiter(node) {
            node.insert_before(text(delimiter.into()));
            node.children().collect::<Vec<_>>().into_iter().for_each(|child| node.insert_before(child));
            node.insert_before(text(delimiter.into()));
            node.detach();
        }
        let value = &mut node.data_mut().value;
        match value {
            NodeValue::Link(link) | NodeValue::Image(link) if !is_on_the_web(&link.url) => {
                let says_it = |child: Node| matches!(&child.data().value, NodeValue::Text(own) if *own == link.url);
                let label: Vec<_> = node.children().filter(|child| !says_it(child)).collect();
                if !label.is_empty() {
                    label.into_iter().chain([&*text(" (".into())]).for_each(|part| node.insert_before(part));
                    node.insert_after(text(")".into()));
                }
                node.children().collect::<Vec<_>>().into_iter().for_each(|child| child.detach());
                let mut code = NodeCode::default();
                code.literal = link.url.clone();
                *value = NodeValue::Code(code);
            }
            // As text, its lines and its indentation would collapse.
            NodeValue::HtmlBlock(block) => {
                let mut code = Box::<NodeCodeBlock>::default();
                (code.info, code.literal) = ("html".into(), std::mem::take(&mut block.literal));
                *value = NodeValue::CodeBlock(code);
            }
            NodeValue::Image(link) => {
                if node.first_child().is_none() {
                    node.append(text(link.url.clone()));
                }
                *value = NodeValue::Link(link.clone());
            }
            NodeValue::CodeBlock(code) if super::parse::has_caption(&code.info) => {
                let caption = arena.alloc(NodeValue::Paragraph.into());
                caption.append(text(code.info.clone()));
                node.insert_before(caption);
            }
            NodeValue::LinkReferenceDefinition(link) => {
                node.append(text(format!("[{}]: {} {}", link.label, link.url, link.title)));
                *value = NodeValue::Paragraph;
            }
            _ => {}
        }
    }
    let mut html = String::new();
    let _ = format_html(root, &options, &mut html);
    html
}

fn is_on_the_web(url: &str) -> bool {
    url.split_once(':').is_some_and(|(scheme, _)| ["http", "https", "mailto"].contains(&&*scheme.to_lowercase()))
}

#[cfg(test)]
pub(super) mod tests {
    use super::to_html;

    #[test]
    fn text_stays_text_and_nothing_loads() {
        assert_eq!(
            to_html("__init__.py **b** Vec<String>"),
            "<p>__init__.py <strong>b</strong> Vec&lt;String&gt;</p>\n"
        );
        assert_eq!(
            to_html("![x](https://e.com/a.png) [y](javascript:z)"),
            "<p><a href=\"https://e.com/a.png\">x</a> y (<code>javascript:z</code>)</p>\n"
        );
        assert!(to_html("```src/main.rs\nx\n```").starts_with("<p>src/main.rs</p>"));
        assert!(to_html("[ERROR]: failed").contains("[ERROR]: failed"));
    }

    #[test]
    fn block_html_keeps_its_lines_and_a_link_to_a_file_its_path() {
        assert_eq!(
            to_html("<ul>\n  <li>a</li>\n</ul>"),
            "<pre><code class=\"language-html\">&lt;ul&gt;\n  &lt;li&gt;a&lt;/li&gt;\n&lt;/ul&gt;</code></pre>\n"
        );
        assert_eq!(
            to_html("[the fix](file:///app/a.rs#L3) [b.rs](b.rs)"),
            "<p>the fix (<code>file:///app/a.rs#L3</code>) <code>b.rs</code></p>\n"
        );
    }

    pub fn check_page(text: &str) {
        let known =
            "p br a em strong del code pre blockquote ul ol li hr h1 h2 h3 h4 h5 h6 table thead tbody tr th td input";
        for tag in to_html(text).split('<').skip(1) {
            let name = tag.trim_start_matches('/').split([' ', '>']).next().unwrap();
            assert!(known.split(' ').any(|known| known == name), "<{tag}");
        }
    }

    proptest::proptest! {
        #[test]
        fn no_text_makes_a_tag_of_its_own(text in crate::vectors::hostile_markdown()) {
            check_page(&text);
        }
    }
}
