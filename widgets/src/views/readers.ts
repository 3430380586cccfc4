// Each reader checks one value of a saved view, and throws if it is not of its type.

export type Value = null | boolean | number | string | Value[] | { [key: string]: Value };
export type State = Record<string, Value>;
export type Reader<T> = (given: unknown) => T;

export function fail(expected: string): never {
  throw new TypeError(`expected ${expected}`);
}

export const isObject = (given: unknown): given is Record<string, unknown> =>
  typeof given === 'object' && given !== null && !Array.isArray(given);

export const text: Reader<string> = given => (typeof given === 'string' ? given : fail('text'));
export const whole: Reader<number> = given => (Number.isSafeInteger(given) ? (given as number) : fail('a whole number'));
export const flag: Reader<boolean> = given => given === true;
export const value: Reader<Value> = given => (given === undefined ? fail('a value') : (given as Value));
export const state: Reader<State> = given => (isObject(given) ? (given as State) : fail('a state'));
export const key: Reader<string | number> = given => (typeof given === 'string' ? given : whole(given));

export const or =
  <T, D>(read: Reader<T>, fallback: D): Reader<T | D> =>
  given =>
    given == null ? fallback : read(given);
export const maybe = <T>(read: Reader<T>) => or(read, null);
export const list =
  <T>(read: Reader<T>): Reader<T[]> =>
  given =>
    given == null ? [] : Array.isArray(given) ? given.map(each => read(each)) : fail('a list');
export const tuple =
  <T extends unknown[]>(...readers: { [K in keyof T]: Reader<T[K]> }): Reader<T> =>
  given =>
    Array.isArray(given) ? (readers.map((read, index) => read(given[index])) as T) : fail('a list');
export const record =
  <T>(readers: { [K in keyof T]: Reader<T[K]> }): Reader<T> =>
  given => {
    if (!isObject(given)) fail('an object');
    const entries = Object.entries<Reader<unknown>>(readers);
    return Object.fromEntries(entries.map(([name, read]) => [name, read(given[name])])) as T;
  };

export const words = or(text, '');
export const count = or(whole, 0);
