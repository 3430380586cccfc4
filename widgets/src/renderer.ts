// Draws application/vnd.polynb.v1+json in JupyterLab. It is safe for untrusted notebooks: see views/dom.ts.

import type { IRenderMime } from '@jupyterlab/rendermime-interfaces';
import { Widget } from '@lumino/widgets';
import { notebookAround } from './notebook';
import { ANNOUNCEMENT, type Channel, Kernel, MIME } from './views/kernel';
import { isObject } from './views/schema';
import { render } from './views/view';

const WIDGET_MIME = 'application/vnd.jupyter.widget-view+json';

interface Registry {
  getFactory(mimeType: string): unknown;
  createRenderer(mimeType: string): IRenderMime.IRenderer;
}

class Output extends Widget implements IRenderMime.IRenderer {
  private connect: (() => void) | null = null;
  private keeping = false;
  private connection = new AbortController();

  renderModel(model: IRenderMime.IMimeModel): Promise<void> {
    // The view has drawn what it keeps already, and drawing it afresh would lose the focus.
    if (this.keeping) return Promise.resolve();
    const kernel = new Kernel('It needs a kernel: run the cell again.');
    kernel.keep = forms => {
      this.keeping = true;
      try {
        model.setData({ data: forms as IRenderMime.IMimeModel['data'] });
      } finally {
        this.keeping = false;
      }
    };
    const plain = model.data['text/plain'];
    this.node.replaceChildren(render(model.data[MIME], typeof plain === 'string' ? plain : '', kernel));
    this.connection.abort();
    this.connection = new AbortController();
    const link = model.metadata[MIME];
    this.connect = () => {
      kernel.notebook = notebookAround(this, model.trusted);
      kernel.connect(null);
      // A notebook can carry a widget's script in its own metadata, so an untrusted one is never asked for a widget.
      if (model.trusted && isObject(link) && typeof link.widget === 'string' && typeof link.output === 'number') {
        this.reach(link.widget, link.output, kernel);
      }
    };
    if (this.isAttached) this.onAfterAttach();
    return Promise.resolve();
  }

  override dispose(): void {
    this.connection.abort();
    super.dispose();
  }

  protected override onAfterAttach(): void {
    this.connect?.();
    this.connect = null;
  }

  /** Shows the widget off the page, where a dead one's complaint is not seen. A live one announces itself. */
  private reach(widget: string, output: number, kernel: Kernel): void {
    const registry = registryAbove(this);
    if (!registry?.getFactory(WIDGET_MIME)) return;
    const { signal } = this.connection;
    const hear = (event: Event) => {
      const channel = (event as CustomEvent<Channel | undefined>).detail;
      if (channel?.name !== widget) return;
      window.removeEventListener(ANNOUNCEMENT, hear);
      // The widget may be only saved state, so the view goes live once Python has answered.
      const connect = () => kernel.connect(question => channel.ask(output, question));
      const disconnect = () => kernel.connect(null);
      channel.ask(output, null).then(connect, disconnect);
      channel.onClose(disconnect, signal);
    };
    window.addEventListener(ANNOUNCEMENT, hear, { signal });
    const renderer = registry.createRenderer(WIDGET_MIME);
    signal.addEventListener('abort', () => renderer.dispose());
    const data = { [WIDGET_MIME]: { model_id: widget, version_major: 2, version_minor: 0 } };
    void renderer.renderModel({ trusted: true, data, metadata: {}, setData: () => undefined });
  }
}

/** The output area's own registry, which alone knows its notebook's widgets. */
function registryAbove(widget: Widget | null): Registry | undefined {
  return widget ? ((widget as { rendermime?: Registry }).rendermime ?? registryAbove(widget.parent)) : undefined;
}

const extension: IRenderMime.IExtension = {
  id: 'jupyterlab-polynb:renderer',
  rank: 0,
  dataType: 'json',
  rendererFactory: { safe: true, mimeTypes: [MIME], createRenderer: () => new Output() }
};

export default extension;
