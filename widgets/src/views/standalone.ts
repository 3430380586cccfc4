// The script of a page that holds one view.

import { Kernel } from './kernel';
import { render } from './view';

const payload: unknown = JSON.parse(document.getElementById('polynb-view')?.textContent ?? 'null');
document.body.append(render(payload, '', new Kernel('It needs a kernel: run the program in a notebook.', true)));
