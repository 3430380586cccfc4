// Values are any nested JSON. Their strings arrive already spelt as poly writes them.

import { type Child, clip, h } from './dom';
import { isObject, type State, type Value } from './schema';

type Key = string | number;

function parts(value: Value | undefined): [Key, Value][] | null {
  if (Array.isArray(value)) return [...value.entries()];
  return isObject(value) ? Object.entries(value).filter(([key]) => key !== '$') : null;
}

const constructorOf = (value: Value | undefined) => (isObject(value) && typeof value.$ === 'string' ? value.$ : '');
const partOf = (value: Value | undefined, key: Key) => (value as Record<Key, Value | undefined>)[key];

export function valueText(value: Value | undefined): string {
  if (typeof value !== 'object' || value === null) return String(value ?? 'none');
  if (Array.isArray(value)) return `[${value.map(valueText).join(', ')}]`;
  return `${constructorOf(value)}{${(parts(value) ?? []).map(([key, part]) => `${key}: ${valueText(part)}`).join(', ')}}`;
}

/** Equal for equal values, whatever the order of their keys. */
export function canonical(value: Value | undefined): string {
  return JSON.stringify(value ?? null, (_, part: unknown) =>
    isObject(part) ? Object.fromEntries(Object.entries(part).sort(([a], [b]) => (a < b ? -1 : 1))) : part
  );
}

export const same = (a: Value | undefined, b: Value | undefined) => a === b || canonical(a) === canonical(b);

/** A copy of `state` with one part replaced. What is unchanged is shared. */
export function changed(state: State, path: Key[], part: Value): State {
  const replace = (value: Value | undefined, [key, ...rest]: Key[]): Value => {
    if (key === undefined) return part;
    if (Array.isArray(value)) return value.map((each, index) => (index === key ? replace(each, rest) : each));
    if (isObject(value)) return { ...value, [key]: replace(value[key], rest) };
    throw new TypeError('a step changes a part that its state lacks');
  };
  const result = replace(state, path);
  if (!isObject(result)) throw new TypeError('a step gives no state');
  return result;
}

/** `value`, marked where it differs from `before`. If `brief`, what is unchanged inside it is left out. */
export function marked(value: Value | undefined, before: Value | undefined, brief = false): Child {
  if (same(value, before)) return clip(valueText(value), 2000);
  const [now, then] = [parts(value), parts(before)];
  const alike = now && then?.length === now.length && now.every(([key]) => partOf(before, key) !== undefined);
  if (!alike || constructorOf(value) !== constructorOf(before)) {
    return h('mark', 'pn-changed', clip(valueText(value), 2000));
  }
  const shown = brief ? now.filter(([key, part]) => !same(part, partOf(before, key))) : now;
  const isList = Array.isArray(value);
  const inner = shown.flatMap(([key, part], index) => [
    index ? ', ' : '',
    !isList || brief ? `${key}: ` : '',
    marked(part, partOf(before, key), brief)
  ]);
  const rest = shown.length < now.length ? ', …' : '';
  return h('span', '', isList ? '[' : `${constructorOf(value)}{`, ...inner, rest, isList ? ']' : '}');
}
