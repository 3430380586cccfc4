// Inputs for the values of a button. Python says which there are, and judges what they give.

import { fill, h, set } from '../dom';
import { isObject, type Value } from '../readers';
import type { Control } from './schema';

export interface Field {
  element: HTMLElement;
  read(): Value;
}

const labelled = (name: string, input: HTMLElement) => h('label', 'pn-field', h('span', 'pn-quiet', name), input);
const asText = (value: Value) => (typeof value === 'string' ? value : '');

function typed(control: Control, shown: string, read: (text: string) => Value, placeholder = ''): Field {
  const input = set(h('input', `pn-typed pn-typed-${control.kind === 'text' ? 'short' : 'long'}`), { type: 'text', placeholder });
  input.value = shown;
  // An input drops line breaks, so what was not edited goes back as it came.
  const first = input.value;
  return { element: labelled(control.name, input), read: () => (input.value === first ? control.value : read(input.value)) };
}

function chooser(name: string, options: string[], chosen: Value, optional: boolean): Field & { select: HTMLSelectElement } {
  const values = optional ? [null, ...options] : options;
  const select = h('select', 'pn-typed', ...values.map(each => h('option', '', each ?? 'none')));
  select.selectedIndex = Math.max(0, values.findIndex(each => each === chosen));
  return { element: labelled(name, select), read: () => values[select.selectedIndex] ?? null, select };
}

function numberField({ name, value, low, high }: Control): Field {
  const bounds: Record<string, number> = low === null || high === null ? {} : { min: low, max: high };
  const input = set(h('input', 'pn-typed pn-typed-number'), { type: 'number', required: '', step: 1, ...bounds });
  input.valueAsNumber = Number(value);
  return { element: labelled(name, input), read: () => input.valueAsNumber };
}

function unionField(control: Control): Field {
  const { element, select } = chooser(control.name, control.parts.map(part => part.name), control.value, false);
  const payloads = control.parts.map(part => fieldFor({ ...part, name: '' }));
  const slot = h('span', 'pn-fields');
  const show = () => fill(slot, payloads[select.selectedIndex]?.element ?? null);
  select.addEventListener('change', show);
  show();
  const read = () => {
    const [chosen, payload] = [control.parts[select.selectedIndex], payloads[select.selectedIndex]?.read()];
    return chosen?.parts.length && isObject(payload) ? { $: chosen.name, ...payload } : (chosen?.name ?? null);
  };
  return { element: h('span', 'pn-fields', element, slot), read };
}

function groupField(control: Control): Field {
  const parts = control.parts.map(part => [part.name, fieldFor(part)] as const);
  const named = control.name !== '' && control.name !== 'data';
  const element = h('span', named ? 'pn-fields pn-boxed' : 'pn-fields', named && h('span', 'pn-quiet', control.name), ...parts.map(([, part]) => part.element));
  if (named) set(element, { role: 'group', 'aria-label': control.name });
  const read = () =>
    control.kind === 'list' ? parts.map(([, part]) => part.read()) : Object.fromEntries(parts.map(([name, part]) => [name, part.read()]));
  return { element, read };
}

function itemsText(value: Value): string {
  if (Array.isArray(value)) return value.map(asText).join(', ');
  return isObject(value) ? `(${Number(value.count)} items)` : '';
}

export function fieldFor(control: Control): Field {
  switch (control.kind) {
    case 'flag': {
      const input = set(h('input'), { type: 'checkbox' });
      input.checked = control.value === true;
      return { element: labelled(control.name, input), read: () => input.checked };
    }
    case 'number':
      return numberField(control);
    case 'choice':
      return chooser(control.name, control.options, control.value, control.optional);
    case 'union':
      return unionField(control);
    case 'group':
    case 'list':
      return groupField(control);
    case 'items':
      return typed(control, itemsText(control.value), text => text.split(',').map(each => each.trim()).filter(Boolean), 'ids, with commas');
    case 'json':
      return typed(control, JSON.stringify(control.value), text => JSON.parse(text) as Value);
    default:
      return typed(control, asText(control.value), text => (control.optional && !text ? null : text), control.optional ? 'none' : '');
  }
}
