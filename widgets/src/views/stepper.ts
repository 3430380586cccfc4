// Buttons and a slider that move the cursor.

import type { Cursor } from './cursor';
import { h, iconButton, numeral, set } from './dom';

export function stepperView(cursor: Cursor): HTMLElement {
  const back = [
    iconButton('first', 'Initial state', () => cursor.goTo(0)),
    iconButton('previous', 'Previous step', () => cursor.goTo(cursor.index - 1))
  ];
  const next = iconButton('next', 'Next step', () => cursor.forward());
  const last = iconButton('last', 'Last step', () => cursor.goTo(cursor.last));
  const slider = set(h('input', 'pn-slider'), { type: 'range', min: 0, max: cursor.last, 'aria-label': 'Step' });
  slider.addEventListener('input', () => cursor.goTo(slider.valueAsNumber));
  const position = set(h('span', 'pn-position'), { 'aria-live': 'polite' });
  const total = numeral(cursor.rows.at(-1)?.step ?? 0);

  cursor.follow(() => {
    const atEnd = cursor.index === cursor.last;
    // Not `disabled`, which would drop the focus and hand the next key to the notebook.
    for (const each of back) set(each, { 'aria-disabled': cursor.index === 0 });
    set(next, { 'aria-disabled': atEnd && cursor.loop < 0 });
    set(last, { 'aria-disabled': atEnd });
    slider.valueAsNumber = cursor.index;
    position.textContent = `Step ${numeral(cursor.rows[cursor.index]?.step ?? 0)} of ${total}`;
    set(slider, { 'aria-valuetext': position.textContent });
  });
  return h('div', 'pn-stepper', h('div', 'pn-tools', ...back, next, last), slider, position);
}
