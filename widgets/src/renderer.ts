import type { IRenderMime } from '@jupyterlab/rendermime-interfaces';
import { Widget } from '@lumino/widgets';

const MIME = 'application/vnd.polynb.v1+json';

class Output extends Widget implements IRenderMime.IRenderer {
  renderModel(model: IRenderMime.IMimeModel): Promise<void> {
    this.node.textContent = JSON.stringify(model.data[MIME]);
    return Promise.resolve();
  }
}

const extension: IRenderMime.IExtension = {
  id: 'jupyterlab-polynb:renderer',
  rank: 0,
  dataType: 'json',
  rendererFactory: { safe: true, mimeTypes: [MIME], createRenderer: () => new Output() }
};

export default extension;
