// Builds elements, and updates the page in place. A string only ever becomes text.

const SVG_TAGS = new Set(["svg", "g", "path", "line", "rect", "circle", "text"]);
const LONGEST_TEXT = 4096;
// Control, direction and invisible characters, but not the two joiners that emoji and Persian need.
const UNPRINTABLE = /(?![\u200c\u200d])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu;
const ESCAPES = { "\n": "\\n", "\r": "\\r", "\t": "\\t" };

export const byId = (id) => document.getElementById(id);

/** Spells out the characters with which a log could hide or reorder the text around it. */
function printable(text) {
  const cut = text.length > LONGEST_TEXT ? `${text.slice(0, LONGEST_TEXT)}…` : text;
  return cut.replace(UNPRINTABLE, (found) => ESCAPES[found] ?? `\\u{${found.codePointAt(0).toString(16)}}`);
}

const isPresent = (value) => value !== null && value !== undefined && value !== false && value !== "";

function toNodes(children) {
  const toNode = (child) => (child instanceof Node ? child : new Text(printable(String(child))));
  return children.flat(Infinity).filter(isPresent).map(toNode);
}

/** Makes an element. Attributes and children that are null, false or empty are left out. */
export function h(tag, attributes, ...children) {
  const element = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (isPresent(value)) element.setAttribute(name, value);
  }
  element.append(...toNodes(children));
  return element;
}

/**
 * Gives `parent` these children, keeping the nodes that it has, and so the focus and the selection.
 * Nodes are paired by `data-key`, or else in order.
 */
export function render(parent, ...children) {
  reconcile(parent, toNodes(children));
}

function reconcile(parent, wanted) {
  const identity = (node) => `${node.nodeName} ${node.dataset?.key ?? ""}`;
  const unused = Map.groupBy(parent.childNodes, identity);
  const nodes = wanted.map((node) => {
    const existing = unused.get(identity(node))?.shift();
    return existing ? update(existing, node) : node;
  });
  for (const node of [...unused.values()].flat()) node.remove();
  // Moving a node would blur it, so the others move around the one with the focus.
  let next = null;
  for (const node of nodes.reverse()) {
    const isInPlace = node.parentNode === parent && node.nextSibling === next;
    if (!isInPlace && !node.contains(document.activeElement)) parent.insertBefore(node, next);
    next = node;
  }
}

function update(node, wanted) {
  if (node instanceof Text) {
    if (node.data !== wanted.data && !holdsSelection(node)) node.data = wanted.data;
    return node;
  }
  for (const name of node.getAttributeNames()) {
    if (!wanted.hasAttribute(name)) node.removeAttribute(name);
  }
  for (const { name, value } of wanted.attributes) {
    if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  }
  reconcile(node, [...wanted.childNodes]);
  return node;
}

function holdsSelection(node) {
  const { type, anchorNode, focusNode } = getSelection();
  return type === "Range" && (node.contains(anchorNode) || node.contains(focusNode));
}

/** Whether the pointer, the keyboard's focus or a selection is in `element`, so that nothing there may move. */
export function isInUse(element) {
  // A touch screen leaves `:hover` on whatever was touched last.
  const isPointedAt = matchMedia("(hover: hover)").matches && element.matches(":hover");
  return isPointedAt || element.matches(":has(:focus-visible)") || holdsSelection(element);
}
