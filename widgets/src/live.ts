// The anywidget that carries a view's questions to Python. It draws nothing, so a view keeps its place on going live.

import type { AnyModel } from '@anywidget/types';
import { ANNOUNCEMENT, type Channel } from './views/kernel';

interface Reply {
  id: string;
  answer?: string;
  failure?: string;
}

let channel: Channel | undefined;

function initialize({ model }: { model: AnyModel<{ name: string }> }) {
  const waiting = new Map<string, (reply: Omit<Reply, 'id'>) => void>();
  const closing = new EventTarget();
  // Every tab on the kernel hears each reply.
  const tab = Math.random().toString(36);
  let asked = 0;

  model.on('msg:custom', (reply: Reply) => {
    waiting.get(reply.id)?.(reply);
    waiting.delete(reply.id);
  });
  const close = () => {
    for (const settle of waiting.values()) settle({ failure: 'The kernel has gone. Run the cell again.' });
    waiting.clear();
    closing.dispatchEvent(new Event('close'));
  };
  model.on('comm_live_update', close);

  channel = {
    name: model.get('name'),
    ask: (output, question) =>
      new Promise((resolve, reject) => {
        const id = `${tab}-${asked++}`;
        waiting.set(id, ({ answer, failure }) => (answer === undefined ? reject(new Error(failure)) : resolve(answer)));
        model.send({ id, output, question });
      }),
    onClose: (listener, signal) => closing.addEventListener('close', listener, { signal })
  };
  return close;
}

export default {
  initialize,
  render: () => void window.dispatchEvent(new CustomEvent(ANNOUNCEMENT, { detail: channel }))
};
