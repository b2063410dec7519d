// Colours code by the few things that most languages share, and diffs by line.

const KEYWORDS =
  "and as async await break case catch class const continue def default defer do done elif else enum except export " +
  "extends false False fi finally fn for from func function go if impl import in interface let loop match mod mut " +
  "new nil None not null or package private pub public raise return select self static struct switch then this " +
  "throw trait true True try type use var void where while with yield";
const HASH_COMMENTS =
  /^(python|py|sh|bash|zsh|shell|console|ruby|rb|toml|yaml|yml|ini|dockerfile|make|makefile|r|perl)$/;
const DIFF = /(?<added>^\+.*\n?)|(?<removed>^-.*\n?)|(?<comment>^@@.*)/gm;
/** Longer code stays plain, and so do longer strings and comments, which keeps the time linear. */
const LONGEST = 50_000;

/** @param {string} language */
function tokens(language) {
  const comment = HASH_COMMENTS.test(language) ? String.raw`(?<!\S)#.*` : String.raw`(?<!:)//.*|/\*[^]{0,2000}?\*/`;
  const single = /^(rust|rs)$/.test(language) ? String.raw`'\\?.'` : String.raw`'(?:\\.|[^'\\\n]){0,500}'`;
  const string = String.raw`"(?:\\.|[^"\\\n]){0,500}"|${single}`;
  const keyword = String.raw`\b(?:${KEYWORDS.replaceAll(" ", "|")})\b`;
  const rest = String.raw`(?<number>\b\d[\w.]*)|(?<call>\b\w+(?=!?\())`;
  return new RegExp(`(?<comment>${comment})|(?<string>${string})|(?<keyword>${keyword})|${rest}`, "g");
}

/**
 * Fills `element` with `text`.
 * @param {Element} element
 * @param {string} text
 * @param {string} language
 */
export function highlight(element, text, language) {
  const isPlain = /^(|text|txt|plaintext|md|markdown|html|xml)$/.test(language) || text.length > LONGEST;
  const coloured = document.createDocumentFragment();
  let done = 0;
  for (const match of isPlain ? [] : text.matchAll(/^(diff|patch)$/.test(language) ? DIFF : tokens(language))) {
    const className = Object.entries(match.groups ?? {}).find(([, found]) => found)?.[0];
    coloured.append(
      text.slice(done, match.index),
      Object.assign(document.createElement("span"), { className, textContent: match[0] }),
    );
    done = match.index + match[0].length;
  }
  element.replaceChildren(coloured, text.slice(done));
}
