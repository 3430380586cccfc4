// poly as a CodeMirror language. Its tree is a flat row of tokens, coloured by whichever theme is in use.
import {
  defineLanguageFacet,
  indentNodeProp,
  Language,
  HighlightStyle,
  languageDataProp,
  syntaxHighlighting,
  type TreeIndentContext
} from '@codemirror/language';
import { type Input, NodeSet, NodeType, Parser, type PartialParse, Tree } from '@lezer/common';
import { styleTags, type Tag, tags } from '@lezer/highlight';
import { Reader, type Role } from './reader';

// JupyterLab's themes colour these tags, and editor.css sets apart those that they colour alike.
const TAGS: Record<Role, Tag> = {
  keyword: tags.keyword,
  definition: tags.definition(tags.function(tags.variableName)),
  type: tags.standard(tags.variableName),
  constructor: tags.atom,
  field: tags.propertyName,
  name: tags.variableName,
  string: tags.string,
  number: tags.number,
  operator: tags.operator,
  punctuation: tags.punctuation,
  comment: tags.comment,
  magic: tags.meta
};
const ROLES = Object.keys(TAGS) as Role[];
const TOKENS_AT_A_TIME = 200;

const data = defineLanguageFacet({
  commentTokens: { line: '//' },
  closeBrackets: { brackets: ['(', '[', '{', '"'] },
  indentOnInput: /^\s*\}$/,
  wordChars: '$'
});

function indent(context: TreeIndentContext): number {
  let above = context.lineAt(context.pos, -1);
  if (context.simulatedBreak !== context.pos && above.from > 0) {
    above = context.lineAt(above.from - 1, -1);
  }
  const opens = /[{([]\s*(\/\/.*)?$/.test(above.text);
  const closes = /^\s*[})\]]/.test(context.textAfter);
  return Math.max(0, context.lineIndent(above.from, -1) + (Number(opens) - Number(closes)) * context.unit);
}

class PolyParser extends Parser {
  private readonly nodeSet: NodeSet;

  constructor(named: boolean) {
    super();
    const styled = styleTags(TAGS);
    const tokens = ROLES.map((role, id) => {
      const style = styled(NodeType.define({ id, name: role }));
      return NodeType.define({ id, name: named ? role : '', props: style ? [style] : [] });
    });
    const props = [languageDataProp.add(() => data), indentNodeProp.add(() => indent)];
    this.nodeSet = new NodeSet([...tokens, NodeType.define({ id: ROLES.length, name: 'Poly', top: true, props })]);
  }

  createParse(input: Input, _fragments: unknown, ranges: readonly { from: number; to: number }[]): PartialParse {
    const from = ranges[0]?.from ?? 0;
    const reader = new Reader(input.read(from, ranges.at(-1)?.to ?? input.length));
    const parse = {
      parsedPos: from,
      stoppedAt: null as number | null,
      stopAt: (position: number) => void (parse.stoppedAt = position),
      advance: () => {
        let more = true;
        for (let count = 0; more && count < TOKENS_AT_A_TIME; count++) {
          more = reader.step();
        }
        parse.parsedPos = from + reader.offset;
        if (more && parse.parsedPos < (parse.stoppedAt ?? Infinity)) {
          return null;
        }
        const buffer = reader.finish().flatMap(({ role, start, end }) => [ROLES.indexOf(role), start, end, 4]);
        return Tree.build({ buffer, nodeSet: this.nodeSet, topID: ROLES.length, length: reader.offset });
      }
    };
    return parse;
  }
}

const classes = syntaxHighlighting(
  HighlightStyle.define(ROLES.map(role => ({ tag: TAGS[role], class: `polynb-code-${role}` })))
);

export const fileLanguage = new Language(data, new PolyParser(true), [classes], 'poly');
// JupyterLab offers the text of every named token as a completion. In a cell, the kernel knows which of them fit.
export const cellLanguage = new Language(data, new PolyParser(false), [classes], 'poly');
