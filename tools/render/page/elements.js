/* exported html, svg, swatch, toggle, withTip, seconds, bytes, count, percent, plural, rankRange */
// Everything reaches the page as a text node or an attribute's value, so no name can become markup.

/**
 * @template {Element} E
 * @param {E} element
 * @param {Record<string, string | number>} attributes
 * @param {Child[]} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  for (const child of children)
    if (child) element.append(child);
  return element;
}

/**
 * @type {(tag: string, attributes?: Record<string, string | number>, ...children: Child[]) => HTMLElement}
 */
const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

/** @type {(tag: string, attributes?: Record<string, string | number>, ...children: Child[]) => SVGElement} */
const svg = (tag, attributes = {}, ...children) =>
    fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);

/** @type {(style: string, label: string) => HTMLElement} */
const swatch = (style, label) => html('span', {}, html('i', {class: `swatch ${style}`}), label);

/**
 * Buttons of which one is pressed, at first the first.
 * @param {string[]} labels
 * @param {(index: number) => void} choose
 */
function toggle(labels, choose) {
  const buttons = labels.map((label) => html('button', {type: 'button'}, label));
  /** @param {number} index */
  const press = (index) => {
    buttons.forEach((button, each) => button.setAttribute('aria-pressed', String(each === index)));
    choose(index);
  };
  buttons.forEach((button, index) => button.addEventListener('click', () => press(index)));
  press(0);
  return html('span', {class: 'toggle'}, ...buttons);
}

const tip = html('div', {id: 'tip', hidden: ''});
document.body.append(tip);

/**
 * Shows lines beside the pointer while it is over an element.
 * @template {HTMLElement | SVGElement} E
 * @param {E} element
 * @param {(x: number, y: number) => string[]} linesAt takes the place within the element, from 0 to 1
 */
function withTip(element, linesAt) {
  element.addEventListener('pointermove', (event) => {
    const {clientX, clientY} = /** @type {PointerEvent} */ (event);
    const box = element.getBoundingClientRect();
    /** @type {(share: number) => number} */
    const inside = (share) => Math.max(0, Math.min(0.999999, share));
    const lines = linesAt(inside((clientX - box.left) / box.width), inside((clientY - box.top) / box.height));
    tip.replaceChildren(...lines.map((line) => html('div', {}, line)));
    tip.hidden = lines.length === 0;
    tip.style.left = `${Math.max(0, Math.min(clientX + 14, innerWidth - tip.offsetWidth - 24))}px`;
    tip.style.top = `${Math.min(clientY + 14, innerHeight - tip.offsetHeight - 8)}px`;
  });
  element.addEventListener('pointerleave', () => {
    tip.hidden = true;
  });
  return element;
}

/** @type {(value: number) => string} */
const threeDigits = (value) => value.toFixed(value < 9.995 ? 2 : value < 99.95 ? 1 : 0);

/** @param {number} value */
function seconds(value) {
  if (value <= 0) return '0 s';
  if (value < 0.9995e-6) return `${(value * 1e9).toFixed(0)} ns`;
  if (value < 0.9995e-3) return `${threeDigits(value * 1e6)} \u00b5s`;
  return value < 0.9995 ? `${threeDigits(value * 1e3)} ms` : `${threeDigits(value)} s`;
}

/** @param {number} value */
function bytes(value) {
  const unit = value < 1024 ? 0 : Math.floor(Math.log2(value) / 10);
  const amount = value / 1024 ** unit;
  return `${Number.isInteger(amount) ? amount : threeDigits(amount)} ${
          ['B', 'KiB', 'MiB', 'GiB', 'TiB', 'PiB', 'EiB'][unit]}`;
}

/** @type {(value: number) => string} */
const count = (value) => value.toLocaleString('en-US');

/** @type {(share: number, digits?: number) => string} */
const percent = (share, digits = 0) => `${(100 * share).toFixed(digits)}%`;

/** @type {(amount: number, noun: string) => string} */
const plural = (amount, noun) => `${count(amount)} ${noun}${amount === 1 ? '' : 's'}`;

/** @type {(bin: number, width: number, worldSize: number) => string} */
function rankRange(bin, width, worldSize) {
  const last = Math.min((bin + 1) * width, worldSize) - 1;
  return last === bin * width ? `rank ${last}` : `ranks ${bin * width}\u2013${last}`;
}
