// Shows the output of explore(): its saved HTML always, and its widget only while a kernel still has it.
import type { JupyterFrontEndPlugin } from '@jupyterlab/application';
import { INotebookTracker, type NotebookPanel } from '@jupyterlab/notebook';
import { type IRenderMime, MimeModel } from '@jupyterlab/rendermime';
import { Panel } from '@lumino/widgets';

const MIME = 'application/vnd.polynb.explore.v1+json';
const WIDGET_MIME = 'application/vnd.jupyter.widget-view+json';

class Exploration extends Panel implements IRenderMime.IRenderer {
  constructor(private readonly notebook: NotebookPanel) {
    super();
    this.addClass('polynb-exploration');
  }

  async renderModel(model: IRenderMime.IMimeModel): Promise<void> {
    [...this.widgets].forEach(widget => widget.dispose());
    // JupyterLab's own renderer, which sanitises an untrusted output.
    await this.add('text/html', model);
    const id = (model.metadata[MIME] as { widget?: unknown } | undefined)?.widget;
    if (model.trusted && typeof id === 'string') {
      // A kernel that goes away before it answers has no widget.
      this.listen(id).catch(() => undefined);
    }
  }

  private async listen(id: string): Promise<void> {
    const shown = this.widgets[0];
    if ((await this.isAlive(id)) && !shown?.isDisposed) {
      const data = { [WIDGET_MIME]: { model_id: id, version_major: 2, version_minor: 0 } };
      await this.add(WIDGET_MIME, new MimeModel({ data, trusted: true }));
    }
  }

  private async isAlive(id: string): Promise<boolean> {
    await this.notebook.sessionContext.ready;
    const kernel = this.notebook.sessionContext.session?.kernel;
    if (!kernel || kernel.hasComm(id)) {
      return Boolean(kernel);
    }
    const { content } = await kernel.requestCommInfo({ target_name: 'jupyter.widget' });
    return content.status === 'ok' && id in content.comms;
  }

  private add(mime: string, model: IRenderMime.IMimeModel): Promise<void> {
    const renderer = this.notebook.content.rendermime.createRenderer(mime);
    this.addWidget(renderer);
    return renderer.renderModel(model);
  }
}

export const explorePlugin: JupyterFrontEndPlugin<void> = {
  id: 'jupyterlab-polynb:explore',
  description: 'Carries clicks in the view of explore() to the kernel.',
  autoStart: true,
  requires: [INotebookTracker],
  activate: (_app, notebooks: INotebookTracker) => {
    const register = (notebook: NotebookPanel) => {
      const factory = { safe: true, mimeTypes: [MIME], createRenderer: () => new Exploration(notebook) };
      notebook.content.rendermime.addFactory(factory, 0);
    };
    notebooks.forEach(register);
    notebooks.widgetAdded.connect((_tracker, notebook) => register(notebook));
  }
};
