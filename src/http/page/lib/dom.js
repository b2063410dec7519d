// Views describe elements, and `draw` brings the document in line with that. Text is always set as text.

/**
 * Attributes, `on…` handlers and `value`, and these:
 * - `key` tells an element from its siblings, so that it keeps its focus and selection when they change.
 * - `content` is a value and a function, which fills the element whenever that value changes.
 * - `drawn` is called after each drawing, with whether the element is new.
 * @typedef {{key?: string | number, content?: [unknown, (element: HTMLElement) => void],
 *   drawn?: (element: any, isNew: boolean) => void, style?: Record<string, string>} & Record<string, any>} Props
 */
/** @typedef {{tag: string, props: Props, children: Child[]}} View */
/** @typedef {View | string | number | false | null | undefined} Single */
/** @typedef {Single | (Single | Single[])[]} Child */

const SVG = "http://www.w3.org/2000/svg";

/** @type {WeakMap<Node, Map<string, {node: ChildNode, props: Props}>>} */
const childrenOf = new WeakMap();

/** @type {(tag: string, props?: Props, ...children: Child[]) => View} */
export const h = (tag, props = {}, ...children) => ({ tag, props, children });

/**
 * @param {Element} parent
 * @param {Child[]} children
 */
export function draw(parent, children) {
  /** @type {(() => void)[]} */
  const afterwards = [];
  drawChildren(parent, children, afterwards);
  afterwards.forEach((call) => call());
}

/**
 * A child with no key goes by its place among the arguments, so one that is left out moves no other.
 * @param {Child[]} children
 * @returns {[string, View | string][]}
 */
function keyed(children, path = "") {
  return children.flatMap((child, index) => {
    if (Array.isArray(child)) return keyed(child, `${path}${index}.`);
    if (!child) return [];
    if (typeof child !== "object") return [[`${path}${index}`, String(child)]];
    return [[`${path}${child.tag}:${child.props.key ?? index}`, child]];
  });
}

/**
 * @param {Element} parent
 * @param {Child[]} children
 * @param {(() => void)[]} afterwards
 */
function drawChildren(parent, children, afterwards) {
  const [before, wanted, now] = [childrenOf.get(parent), new Map(keyed(children)), new Map()];
  before?.forEach(({ node }, key) => wanted.has(key) || node.remove());
  let next = parent.firstChild;
  for (const [key, child] of wanted) {
    const old = before?.get(key);
    const node = old?.node ?? create(parent, child);
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
    if (typeof child !== "string") update(/** @type {HTMLElement} */ (node), child, old?.props, afterwards);
    else if (node.nodeValue !== child) node.nodeValue = child;
    now.set(key, { node, props: typeof child === "string" ? {} : child.props });
  }
  childrenOf.set(parent, now);
}

/**
 * @param {Element} parent
 * @param {View | string} child
 */
function create(parent, child) {
  if (typeof child === "string") return document.createTextNode(child);
  const isSvg = child.tag === "svg" || parent.namespaceURI === SVG;
  return isSvg ? document.createElementNS(SVG, child.tag) : document.createElement(child.tag);
}

/**
 * @param {HTMLElement} element
 * @param {View} view
 * @param {Props | undefined} old
 * @param {(() => void)[]} afterwards
 */
function update(element, { props, children }, old, afterwards) {
  for (const name of Object.keys({ ...old, ...props })) {
    const value = props[name];
    if (value === old?.[name] || ["key", "content", "drawn", "value"].includes(name)) continue;
    if (name.startsWith("on")) Reflect.set(element, name, value ?? null);
    // The page's security policy allows no style attribute.
    else if (name === "style") Object.assign(element.style, value);
    else if (value || value === "") element.setAttribute(name, value === true ? "" : value);
    else element.removeAttribute(name);
  }
  if (!props.content) drawChildren(element, children, afterwards);
  else if (!old || props.content[0] !== old.content?.[0]) props.content[1](element);
  if ("value" in props && Reflect.get(element, "value") !== props.value) Reflect.set(element, "value", props.value);
  if (props.drawn) afterwards.push(() => props.drawn?.(element, !old));
}
