// Builds the page. Strings only ever become text nodes, so nothing is read as markup.

/** @typedef {Node | string | null | false | undefined} Child */

// Controls and direction overrides would let a payload disguise the text around it.
const INVISIBLE = /(?![\n\t])[\p{Cc}\p{Bidi_Control}]/gu;

/** @param {string} text */
function visible(text) {
  return text.replace(INVISIBLE, (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/** @param {Child[]} children */
function nodes(children) {
  return children.flatMap((child) => {
    if (!child) return [];
    return [typeof child === "string" ? document.createTextNode(visible(child)) : child];
  });
}

/**
 * @template {Element} T
 * @param {T} element
 * @param {Record<string, string | number>} attributes
 * @param {Child[]} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...nodes(children));
  return element;
}

/**
 * @param {string} tag
 * @param {string | Record<string, string>} attributes  or just the class
 * @param {...Child} children
 */
export function el(tag, attributes, ...children) {
  const named = typeof attributes === "string" ? { class: attributes } : attributes;
  return fill(document.createElement(tag), named, children);
}

/** @param {string} tag @param {Record<string, string | number>} attributes @param {...Child} children */
export function svg(tag, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** @param {string} label @param {() => unknown} action @param {string} [style] */
export function button(label, action, style = "") {
  const element = el("button", { type: "button", class: style }, label);
  element.onclick = action;
  return element;
}

/** @param {string} word  a state or a condition */
export function pill(word) {
  return el("span", `pill ${word}`, word.replace("_", " "));
}

/**
 * @template {HTMLElement} [T=HTMLElement]
 * @param {string} id
 * @param {new () => T} [type]
 * @returns {T}
 */
export function byId(id, type) {
  const element = document.getElementById(id);
  if (!(element instanceof (type ?? HTMLElement))) throw new Error(`the page lacks #${id}`);
  return /** @type {T} */ (element);
}

/**
 * Whether `old` can be updated to look like `fresh`. A row with another key never can, so a click
 * that began on one message cannot end on the next.
 *
 * @param {Element} old
 * @param {Element} fresh
 */
function isSameThing(old, fresh) {
  const same = (/** @type {string} */ name) => old.getAttribute(name) === fresh.getAttribute(name);
  return (
    old.tagName === fresh.tagName &&
    old.attributes.length === fresh.attributes.length &&
    fresh.getAttributeNames().every(same) &&
    (old.tagName !== "BUTTON" || old.textContent === fresh.textContent)
  );
}

/**
 * Gives `parent` these children, keeping the nodes that did not change, and with them the focus
 * and the selection.
 *
 * @param {Element} parent
 * @param {...Child} children
 */
export function show(parent, ...children) {
  const wanted = nodes(children);
  wanted.forEach((fresh, index) => {
    const old = parent.childNodes[index];
    if (!old) {
      parent.append(fresh);
    } else if (old instanceof HTMLElement && fresh instanceof HTMLElement && isSameThing(old, fresh)) {
      old.onclick = fresh.onclick;
      show(old, ...fresh.childNodes);
    } else if (!old.isEqualNode(fresh)) {
      old.replaceWith(fresh);
    }
  });
  while (parent.childNodes.length > wanted.length) parent.lastChild?.remove();
}
