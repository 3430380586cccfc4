// A button with its inputs is a form, so Enter in an input presses it.

import { type Child, h, set } from '../dom';
import type { State } from '../readers';
import { type Field, fieldFor } from './controls';
import type { Button, Control } from './schema';

/** `options` is called when the press is sent, and may throw. */
export type Press = (method: string, args: (string | number)[], options: () => State) => void;

function pressable(label: string, key: string, classes = ''): HTMLButtonElement {
  return set(h('button', `pn-button pn-asks ${classes}`, label), { type: 'submit', 'data-key': key });
}

/** The buttons share the inputs of the first that has any. `place` tells them from those of other forms. */
export function formOf(buttons: Button[], place: string, press: Press, ...after: Child[]): HTMLFormElement {
  const controls = buttons.find(button => button.controls.length)?.controls ?? [];
  const fields = controls.map((control): [string, Field] => [control.name, fieldFor(control)]);
  const elements = buttons.map(button => {
    const element = pressable(button.label, `${place}/${button.label}`, button.refusal ? 'pn-would-refuse' : '');
    element.formNoValidate = !button.controls.length;
    return element;
  });
  const inputs = fields.map(([, field]) => field.element);
  const form = h('form', 'pn-fields', ...(buttons.length > 1 ? [...inputs, ...elements] : [...elements, ...inputs]), ...after);
  form.addEventListener('submit', event => {
    event.preventDefault();
    const button = buttons[Math.max(0, elements.findIndex(element => element === event.submitter))];
    const given = () => Object.fromEntries(button?.controls.length ? fields.map(([name, field]) => [name, field.read()]) : []);
    if (button) press(button.method, button.args, () => ({ ...button.options, ...given() }));
  });
  return form;
}

export function plainButton(label: string, method: string, ...controls: Control[]): Button {
  return { label, method, args: [], options: {}, controls, refusal: '' };
}

export function textControl(name: string, value: string): Control {
  return { name, kind: 'body', value, low: null, high: null, options: [], optional: false, parts: [] };
}
