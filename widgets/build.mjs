// Builds every committed bundle. The output depends only on the sources and the lock file.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import process from 'node:process';
import { build } from 'esbuild';

const EXTENSION = 'labextensions/jupyterlab-polynb';
const PACKAGE_DATA = '../polynb/views/static';

const readJson = path => JSON.parse(fs.readFileSync(path, 'utf8'));
const bundle = options => build({ bundle: true, minify: true, target: 'es2022', logLevel: 'warning', ...options });

function styles(pattern, outfile) {
  const names = fs.readdirSync('style').filter(name => pattern.test(name));
  const contents = names.sort().map(name => `@import "./${name}";`).join('');
  return bundle({ stdin: { contents, loader: 'css', resolveDir: 'style' }, outfile });
}

// The builder would demand the JupyterLab that it came with. Demand the oldest that we support.
function writeCorePackage(path) {
  const core = readJson('node_modules/@jupyterlab/core-meta/core.package.json');
  Object.assign(core.resolutions, readJson('package.json').dependencies);
  fs.writeFileSync(path, JSON.stringify(core));
}

function publish(from, to) {
  fs.rmSync(to, { recursive: true, force: true });
  fs.cpSync(from, to, { recursive: true });
}

fs.rmSync('lib', { recursive: true, force: true });
await Promise.all([
  bundle({
    entryPoints: ['src/index.ts', 'src/renderer.ts'],
    outdir: 'lib',
    format: 'esm',
    packages: 'external',
    minify: false,
    loader: { '.svg': 'text' }
  }),
  styles(/^(views|editor).*\.css$/, 'lib/style.css'),
  // anywidget modules
  bundle({ entryPoints: { live: 'src/live.ts', 'explore-widget': 'src/explore/widget.ts' }, outdir: 'lib/static', format: 'esm' }),
  // Scripts and styles of pages that stand alone
  bundle({ entryPoints: { standalone: 'src/views/standalone.ts', explore: 'src/explore/page.ts' }, outdir: 'lib/static' }),
  styles(/^views.*\.css$/, 'lib/static/views.css'),
  styles(/^explore.*\.css$/, 'lib/static/explore.css')
]);
writeCorePackage('lib/core.json');
const builder = 'node_modules/@jupyter/builder/lib/build-labextension.js';
execFileSync(process.execPath, [builder, '--core-package-file', 'lib/core.json', '.'], { encoding: 'utf8' });

// Only now, so that a failed build leaves the old bundles whole.
publish('lib/labextension', EXTENSION);
publish('lib/static', PACKAGE_DATA);
