// Teaches JupyterLab's editors `.poly` files and `%%poly` cells.
import { indentUnit, LanguageSupport } from '@codemirror/language';
import { Compartment, EditorState, type Extension, Prec, type Text } from '@codemirror/state';
import type { JupyterFrontEndPlugin } from '@jupyterlab/application';
import { CodeCellModel } from '@jupyterlab/cells';
import { EditorExtensionRegistry, IEditorExtensionRegistry, IEditorLanguageRegistry } from '@jupyterlab/codemirror';
import { LabIcon } from '@jupyterlab/ui-components';
import { cellLanguage, fileLanguage } from './language';
import { MAGIC } from './reader';
import { underlines } from './underlines';

const MIME = 'text/x-poly';
// Two states and the steps between them.
const ICON = `<svg xmlns="http://www.w3.org/2000/svg" width="16" viewBox="0 0 22 22">
<g fill="none" stroke="#2b8fcc" stroke-width="2" stroke-linecap="round">
<circle cx="6" cy="6" r="3" fill="#2b8fcc"/><circle cx="16" cy="16" r="3.2"/><path d="M12 5q5 0 5 4.5M10 17q-5 0-5-4.5"/>
</g></svg>`;

const isPoly = (doc: Text) => MAGIC.test(doc.sliceString(0, 1000));

/** Turns a code cell's editor over to poly for as long as its text starts with the magic. */
function whilePoly(cell: CodeCellModel): Extension {
  const poly = [cellLanguage, indentUnit.of('  '), underlines(cell)];
  const compartment = new Compartment();
  return [
    Prec.highest(compartment.of(MAGIC.test(cell.sharedModel.getSource()) ? poly : [])),
    EditorState.transactionExtender.of(({ newDoc, startState }) => {
      const wanted = isPoly(newDoc);
      const active = compartment.get(startState) === poly;
      return wanted === active ? null : { effects: compartment.reconfigure(wanted ? poly : []) };
    })
  ];
}

export const editorPlugin: JupyterFrontEndPlugin<void> = {
  id: 'jupyterlab-polynb:editor',
  description: 'Highlights poly, and underlines what the last run of a cell found.',
  autoStart: true,
  requires: [IEditorLanguageRegistry, IEditorExtensionRegistry],
  activate: (app, languages: IEditorLanguageRegistry, extensions: IEditorExtensionRegistry) => {
    const icon = new LabIcon({ name: 'polynb:file', svgstr: ICON });
    app.docRegistry.addFileType({ name: 'poly', displayName: 'Poly', extensions: ['.poly'], mimeTypes: [MIME], icon });
    const support = new LanguageSupport(fileLanguage, Prec.highest(indentUnit.of('  ')));
    languages.addLanguage({ name: 'poly', displayName: 'Poly', mime: MIME, extensions: ['poly'], support });
    extensions.addExtension({
      name: 'jupyterlab-polynb:cells',
      factory: ({ model }) =>
        model instanceof CodeCellModel ? EditorExtensionRegistry.createImmutableExtension(whilePoly(model)) : null
    });
  }
};
