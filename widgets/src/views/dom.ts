// Elements are built here. A string child becomes a text node, and attributes take only our own words and numbers.

export type Child = Node | string | null | false;

const present = (children: Child[]) => children.filter((child): child is Node | string => Boolean(child));

export function fill<E extends Element>(element: E, ...children: Child[]): E {
  element.replaceChildren(...present(children));
  return element;
}

export function h<K extends keyof HTMLElementTagNameMap>(tag: K, classes = '', ...children: Child[]) {
  const element = document.createElement(tag);
  if (classes) element.className = classes;
  return fill(element, ...children);
}

export function set<E extends Element>(element: E, attributes: Record<string, string | number | boolean>): E {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  return element;
}

export function svg<K extends keyof SVGElementTagNameMap>(
  tag: K,
  attributes: Record<string, string | number> = {},
  ...children: Child[]
) {
  return fill(set(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes), ...children);
}

const ICONS = {
  first: 'M4 3.5v9M12 3.5 7 8l5 4.5',
  previous: 'M10 3.5 5 8l5 4.5',
  next: 'M6 3.5 11 8l-5 4.5',
  last: 'M12 3.5v9M4 3.5 9 8l-5 4.5',
  plus: 'M3.5 8h9M8 3.5v9',
  minus: 'M3.5 8h9',
  fit: 'M2.5 6V2.5H6M10 2.5h3.5V6M13.5 10v3.5H10M6 13.5H2.5V10',
  tick: 'm3 8.5 3.5 3.5 6.5-7.5',
  cross: 'm4 4 8 8M12 4l-8 8',
  query: 'M5.2 5.6a2.8 2.8 0 1 1 4.2 2.4C8.5 8.5 8 9 8 10M8 13v.1',
  triangle: 'M8 2.5 14 13H2Z',
  barred: 'M8 2.5a5.5 5.5 0 1 0 0 11 5.5 5.5 0 0 0 0-11M4.2 11.8l7.6-7.6',
  equal: 'M3.5 6h9M3.5 10h9',
  note: 'M2.5 3.5h11v7H8l-3 2.5v-2.5H2.5Z',
  loop: 'M13 8a5 5 0 1 1-1.5-3.6M12 1.5V5H8.5'
};
export type Icon = keyof typeof ICONS;

export function icon(name: Icon): SVGSVGElement {
  return svg('svg', { class: 'pn-icon', viewBox: '0 0 16 16', 'aria-hidden': 'true' }, svg('path', { d: ICONS[name] }));
}

export function button(classes: string, press: () => void, ...children: Child[]): HTMLButtonElement {
  const element = set(h('button', classes, ...children), { type: 'button' });
  element.addEventListener('click', press);
  return element;
}

export function iconButton(name: Icon, label: string, press: () => void): HTMLButtonElement {
  return set(button('pn-tool', press, icon(name)), { title: label, 'aria-label': label });
}

/** Messages put the author's own words between backticks. */
export function prose(text: string): Child[] {
  const parts = text.split('`');
  return parts.length % 2 ? parts.map((part, index) => (index % 2 ? h('span', 'pn-code', part) : part)) : [text];
}

/** Looks up a name from a saved notebook in a table of ours. */
export function known<T>(table: Record<string, T>, name: string): T | undefined {
  return Object.hasOwn(table, name) ? table[name] : undefined;
}

export const numeral = (number: number) => number.toLocaleString('en-US');
export const counted = (number: number, noun: string) => `${numeral(number)} ${noun}${number === 1 ? '' : 's'}`;
export const clip = (text: string, length: number) => (text.length > length ? `${text.slice(0, length - 1)}…` : text);
export const clamp = (number: number, least: number, most: number) => Math.max(least, Math.min(most, number));

export const isForTyping = (target: EventTarget | null) =>
  target instanceof HTMLTextAreaElement || (target instanceof HTMLInputElement && ['search', 'text', 'number'].includes(target.type));

/** Runs the action of a plain key, and keeps that key from whatever lies outside `element`. */
export function onKeys(element: Element, actions: Record<string, () => void>): void {
  element.addEventListener('keydown', event => {
    const { key, ctrlKey, metaKey, altKey, shiftKey, target } = event as KeyboardEvent;
    const action = known(actions, key);
    const modified = ctrlKey || metaKey || altKey || (shiftKey && key.length > 1);
    if (action && !modified && !isForTyping(target)) {
      event.preventDefault();
      event.stopPropagation();
      action();
    }
  });
}

/** Calls `react` when `element` is first laid out, and whenever its width changes. */
export function onWidth(element: Element, react: () => void): void {
  let width = 0;
  const measure = () => {
    if (element.clientWidth && element.clientWidth !== width) {
      width = element.clientWidth;
      react();
    }
  };
  // In the next frame, since `react` may itself change a size that is observed.
  new ResizeObserver(() => requestAnimationFrame(measure)).observe(element);
}

/** Scrolls `pane` alone, where `scrollIntoView` would move the notebook too. */
export function reveal(pane: HTMLElement, row: Element, margin: number): void {
  const frame = pane.getBoundingClientRect();
  const above = row.getBoundingClientRect().top - frame.top - margin;
  const below = row.getBoundingClientRect().bottom - frame.top - pane.clientHeight + 26;
  pane.scrollTop += Math.min(above, Math.max(0, below));
}
