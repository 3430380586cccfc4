// The anywidget module: passes on the choices made in the sandboxed page of the same output.
import type { Render } from '@anywidget/types';

const render: Render = ({ model, el }) => {
  const relay = (event: MessageEvent<{ polynbState?: number | null } | null>) => {
    const frame = el.closest('.polynb-exploration')?.querySelector('iframe');
    const state = event.data?.polynbState;
    if (frame && event.source === frame.contentWindow && state !== undefined) {
      model.send({ state });
    }
  };
  window.addEventListener('message', relay);
  el.classList.add('polynb-listening');
  return () => window.removeEventListener('message', relay);
};

export default { render };
