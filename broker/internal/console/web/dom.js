// Builds elements. A string can become only a text node or an attribute's value.

/** @typedef {Node | string | number | false | null | undefined} Leaf */
/** @typedef {Leaf | Leaf[] | (Leaf | Leaf[])[]} Child */
/** @typedef {Record<string, string | number | boolean | undefined | ((event: Event) => unknown)>} Attributes */

/** @param {Child[]} children @returns {(Node | string)[]} */
export function nodes(children) {
  return children.flat(2).flatMap((child) => (typeof child === 'number' ? String(child) : child || []));
}

/** @template {Element} E @param {E} element @param {Attributes} attributes @param {Child[]} children @returns {E} */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === 'function') element.addEventListener(name.replace(/^on/, ''), value);
    else if (value !== false && value !== undefined) element.setAttribute(name, value === true ? '' : String(value));
  }
  for (const node of nodes(children)) element.append(node);
  return element;
}

/** @template {keyof HTMLElementTagNameMap} T @param {T} tag @param {Attributes} [attributes] @param {Child[]} children */
export function h(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/** @param {keyof SVGElementTagNameMap} tag @param {Attributes} attributes @param {Child[]} children */
export function svg(tag, attributes, ...children) {
  return fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);
}

/** @param {Node} node */
const identity = (node) => `${node.nodeName} ${node instanceof Element ? node.getAttribute('data-key') ?? '' : ''}`;

/**
 * Makes target's children equal to source's with few changes, so that a refresh keeps the focus and the selection.
 * A button is replaced unless it looks the same, so what it acts on must be in its own or an ancestor's data-key.
 * @param {Element} target @param {Element} source
 */
export function patch(target, source) {
  /** @type {Map<string, ChildNode[]>} */
  const spare = new Map();
  for (const node of target.childNodes) {
    if (!spare.get(identity(node))?.push(node)) spare.set(identity(node), [node]);
  }
  const wanted = [...source.childNodes].map((fresh) => reuse(spare.get(identity(fresh))?.shift(), fresh));
  const kept = new Set(wanted);
  for (const node of [...target.childNodes]) {
    if (!kept.has(node)) node.remove();
  }
  let next = target.firstChild;
  for (const node of wanted) {
    if (node === next) next = node.nextSibling;
    else target.insertBefore(node, next);
  }
}

/** @param {ChildNode | undefined} old @param {ChildNode} fresh @returns {ChildNode} */
function reuse(old, fresh) {
  if (old?.isEqualNode(fresh)) return old;
  if (!(old instanceof Element && fresh instanceof Element) || old instanceof HTMLButtonElement) return fresh;
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) old.setAttribute(name, value);
  patch(old, fresh);
  return old;
}

/** @param {Element} target @param {Child[]} children */
export const show = (target, ...children) => patch(target, h('div', {}, ...children));
