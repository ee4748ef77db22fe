/* exported html, svg, swatch, action, toggle, section, note, pairList, tile, navigation, goTo, isInView,
 * onEscape, showTip, hideTip, withTip */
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

/** @type {(label: string, act: () => void) => HTMLElement} */
function action(label, act) {
  const button = html('button', {type: 'button', class: 'action'}, label);
  button.addEventListener('click', act);
  return button;
}

/** @type {(id: string, title: string, hint: Child, ...content: Child[]) => HTMLElement} */
const section = (id, title, hint, ...content) => html(
    'section', {id, tabindex: -1},
    html('div', {class: 'heading'}, html('h2', {}, title), html('p', {}, hint)), ...content);

/** @type {(text: string) => HTMLElement} */
const note = (text) => html('p', {class: 'note'}, html('b', {}, 'Note'), text);

/** @type {(pairs: [string, Child][]) => HTMLElement} */
const pairList = (pairs) =>
    html('dl', {}, ...pairs.flatMap(([key, value]) => [html('dt', {}, key), html('dd', {}, value)]));

/** @type {(label: string, value: string, hint: string, meter?: Child) => HTMLElement} */
const tile = (label, value, hint, meter = null) => html(
    'div', {class: 'tile'}, html('span', {}, label), html('strong', {}, value), meter,
    html('small', {}, hint));

/** @type {(sections: HTMLElement[], bar?: Child) => HTMLElement} */
function navigation(sections, bar = null) {
  const links = sections.map((each) => {
    const link = html('a', {href: `#${each.id}`}, each.getElementsByTagName('h2')[0].textContent);
    link.addEventListener('click', (event) => {
      event.preventDefault();
      follow(each.id);
    });
    return link;
  });
  const list = html('div', {class: 'sections'}, html('b', {}, 'taushim'), ...links);
  new ResizeObserver(() => document.documentElement.style.setProperty('--links', `${list.offsetHeight}px`))
      .observe(list);
  return html('nav', {}, list, bar);
}

/** @param {Element} element */
function isInView(element) {
  const box = element.getBoundingClientRect();
  return box.bottom > 0 && box.top < innerHeight;
}

/** @type {(() => boolean)[]} */
const escapes = [];

/**
 * Escape undoes one thing, wherever the focus is. `undo` returns whether it had something to undo, and the
 * one that was added last is asked first.
 * @param {() => boolean} undo
 */
function onEscape(undo) {
  escapes.unshift(undo);
}
document.addEventListener('keydown', (event) => {
  if (event.key !== 'Escape') return;
  hideTip();
  // In a filter with text, the browser clears that.
  if (!(event.target instanceof HTMLInputElement && event.target.value)) escapes.some((undo) => undo());
});

/**
 * Scrolls to an element and gives it the focus, so that Tab goes on from there.
 * @param {string} id
 */
function goTo(id) {
  const target = document.getElementById(id);
  if (!target) return;
  target.scrollIntoView();
  target.focus({preventScroll: true});
}

/**
 * A row of buttons of which exactly one is pressed. The first starts out pressed.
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

const tip = html('div', {id: 'tip', role: 'status', hidden: ''});
document.body.append(tip);

function hideTip() {
  tip.hidden = true;
}
// A finger never leaves an element as a pointer does, so its tip stays until the next touch.
document.addEventListener('pointerdown', hideTip, true);
document.addEventListener('touchmove', hideTip, {passive: true});
// Focusing an element may scroll to it, and that event comes after its tip has been shown.
let tipScroll = 0;
addEventListener('scroll', () => scrollY === tipScroll || hideTip());

/** @type {(lines: string[], x: number, y: number) => void} */
function showTip(lines, x, y) {
  tip.replaceChildren(...lines.map((line) => html('div', {}, line)));
  tip.hidden = lines.length === 0;
  tipScroll = scrollY;
  tip.style.left = '0';
  const room = document.documentElement.clientWidth;
  tip.style.left = `${Math.max(0, Math.min(x + 14, room - tip.offsetWidth - 8))}px`;
  tip.style.top = `${y + 22 + tip.offsetHeight > innerHeight ? y - tip.offsetHeight - 14 : y + 14}px`;
}

/**
 * Shows lines beside an element while it is pointed at, touched or focused.
 * @type {(element: HTMLElement, lines: () => string[]) => HTMLElement}
 */
function withTip(element, lines) {
  /** @param {PointerEvent} event */
  const follow = (event) => showTip(lines(), event.clientX, event.clientY);
  element.addEventListener('pointermove', follow);
  element.addEventListener('pointerdown', follow);
  element.addEventListener('focus', () => {
    const box = element.getBoundingClientRect();
    showTip(lines(), box.left, box.bottom - 8);
  });
  element.addEventListener('pointerleave', (event) => event.pointerType === 'touch' || hideTip());
  element.addEventListener('blur', hideTip);
  return element;
}
