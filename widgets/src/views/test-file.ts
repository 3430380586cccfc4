// A test that Python wrote, to read, copy or download.

import { button, h, set } from './dom';

export function testView(test: string, name: string): HTMLElement {
  const area = set(h('textarea', 'pn-typed pn-sim-test'), { readonly: '', rows: 14, wrap: 'off', 'aria-label': 'The test' });
  area.value = test;
  const download = () => {
    const link = set(h('a'), { href: URL.createObjectURL(new Blob([test], { type: 'text/x-python' })), download: name });
    link.click();
    URL.revokeObjectURL(link.href);
  };
  return h('div', '', area, button('pn-button', download, `Download ${name}`));
}
