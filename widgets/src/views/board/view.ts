// The board: a list of candidate rules, and under it the chosen one's source, episodes, word and promotion.
// Signing and promoting ask Python, whose answer is the whole board again.

import { button, type Child, fill, h, numeral, prose, set } from '../dom';
import { sayOutcome } from '../fixes';
import { type Kernel, MIME } from '../kernel';
import { Listbox, refocus } from '../listbox';
import { fail } from '../readers';
import { readView } from '../schema';
import { highlighted } from '../source';
import { type Board, type Card, type Example, reply, type SideName } from './schema';
import { cardCells, lookOf, statusView } from './status';
import { storyView } from './story';

const NO_KERNEL = 'That needs a kernel: run the notebook.';
const WORDS = { real: 'Real', spurious: 'Spurious', defer: 'Defer' };

function prospectOf({ source, status, word }: Card): string {
  if (!source) return 'No property or policy can state a rule of this family.';
  if (status === 'promoted') return 'It is in the source.';
  if (status === 'refuted') return 'No. Mend the program and promote again, or change your word.';
  return word === 'real' ? 'The project is checked with the rule in it, and is changed only if that passes.' : 'Only a rule that is signed as real can be promoted.';
}

/** `nested` draws the encoded view of a promotion. */
export function boardView(first: Board, kernel: Kernel, nested: (view: string) => HTMLElement): HTMLElement {
  let board = first;
  let chosen: Card | undefined;
  let opened: [side: SideName, index: number] | null = null;
  let busy = false;
  // Kept, so that opening an episode or another card leaves a witness at its step.
  const outcomes = new Map<string, { view: string; element: HTMLElement }>();

  const [bar, rule, sides, story] = [h('div', 'pn-bar'), h('div', 'pn-review-evidence'), h('div', 'pn-panes'), h('div', 'pn-board-story')];
  const [deeds, outcome, thin] = [h('div', 'pn-panes pn-board-deeds'), h('div', 'pn-board-outcome'), h('details', 'pn-board-thin')];
  const said = set(h('div', 'pn-said'), { role: 'status' });
  const people = set(h('select', 'pn-typed'), { 'aria-label': 'Who signs', 'data-key': 'who' });
  const scopes = set(h('select', 'pn-typed'), { 'aria-label': 'Scope', 'data-key': 'scope' });
  const list = new Listbox<Card>('Candidate rules', cardCells, card => {
    if (card.id !== chosen?.id) opened = null;
    fill(said);
    draw(card.id);
  });
  const frame = h('div', 'pn-explorer pn-review pn-board', bar, list.element, rule, sides, story, deeds, said, outcome, thin);
  thin.open = !board.cards.length;

  /** The kernel is asked one thing at a time. */
  function ask(card: Card, question: object): void {
    if (busy) return;
    const work = async () => {
      if (!kernel.ask) throw new Error(NO_KERNEL);
      const answer = reply(JSON.parse(await kernel.ask({ candidate: card.id, ...question })));
      board = readView(answer.forms[MIME]).board ?? fail('a board');
      kernel.keep(answer.forms);
      draw();
      if (answer.failed) throw new Error(answer.message);
      return answer.message;
    };
    set(frame, { 'aria-busy': (busy = true) });
    void sayOutcome(said, work()).then(() => set(frame, { 'aria-busy': (busy = false) }));
  }

  const asking = (card: Card, label: string, question: () => object, classes = '') =>
    set(button(`pn-button pn-asks ${classes}`, () => ask(card, question()), label), { 'data-key': label });

  function sideView(card: Card, side: SideName, title: string): HTMLElement {
    const { examples, more } = card[side];
    const chip = (example: Example, index: number) => {
      const isOpen = opened?.[0] === side && opened[1] === index;
      const press = () => {
        opened = isOpen ? null : [side, index];
        draw();
        if (!isOpen && example.story === null && !board.noSteps) ask(card, { method: 'open', side, index });
      };
      return set(button('pn-chip', press, example.name), { 'aria-pressed': isOpen, 'aria-label': `Episode ${example.name}`, 'data-key': `${side} ${index}` });
    };
    const rest = more > 0 && h('span', 'pn-quiet', `and ${numeral(more)} more`);
    const chips = examples.length ? h('div', 'pn-chips', ...examples.map(chip), rest) : null;
    return h('div', `pn-review-pane pn-board-${side}`, h('div', 'pn-label', title, h('span', 'pn-quiet', numeral(examples.length + more))), chips);
  }

  function openedView(card: Card): Child {
    const example = opened && card[opened[0]].examples[opened[1]];
    if (!opened || !example) return null;
    const steps = board.stories[example.story ?? -1];
    if (steps) return storyView(steps, example, opened[0]);
    const counts = example.steps.length ? `The steps that count: ${example.steps.join(', ')}. ` : '';
    return h('div', 'pn-quiet pn-board-absent', counts, ...prose(board.noSteps || 'This output has not saved its steps.'));
  }

  function wordView(card: Card): HTMLElement {
    const sign = ([word, label]: [string, string]) =>
      set(asking(card, label, () => ({ method: 'adjudicate', word, by: people.value || null }), lookOf(word)[0]), { 'aria-pressed': card.word === word });
    const signer = board.people.length > 0 && h('label', 'pn-field', 'Sign as', people);
    const buttons = !board.cannotSign && h('div', 'pn-fields', ...Object.entries(WORDS).map(sign), signer);
    const words = board.cannotSign || card.standing || 'Each button signs a record, for this rule on this evidence.';
    return h('div', 'pn-review-pane', h('div', 'pn-label', 'Is it a rule, or a coincidence?'), buttons, h('div', 'pn-quiet pn-review-small', ...prose(words)));
  }

  function promotionView(card: Card): HTMLElement {
    const scope = card.scopes.length > 0;
    const able = card.source !== '' && card.word === 'real' && card.status !== 'promoted';
    const promote = asking(card, 'Promote', () => ({ method: 'promote', scope: scope ? scopes.value : null }), 'pn-primary');
    const buttons = able && h('div', 'pn-fields', promote, scope && h('label', 'pn-field', 'Into scope', scopes));
    return h('div', 'pn-review-pane', h('div', 'pn-label', 'Does the program keep it?'), buttons, h('div', 'pn-quiet pn-review-small', prospectOf(card)));
  }

  function outcomeOf({ id, outcome: view }: Card): HTMLElement | null {
    if (view && outcomes.get(id)?.view !== view) outcomes.set(id, { view, element: nested(view) });
    return view ? (outcomes.get(id)?.element ?? null) : null;
  }

  function offer(select: HTMLSelectElement, choices: string[]): void {
    const before = select.value;
    fill(select, ...choices.map(choice => new Option(choice, choice, false, choice === before)));
  }

  function draw(id = chosen?.id): void {
    const active = document.activeElement;
    const held = frame.contains(active);
    chosen = board.cards.find(card => card.id === id) ?? board.cards[0];
    const synthetic = board.synthetic && h('span', 'pn-status pn-inconclusive', 'synthetic evidence');
    const kernelless = !kernel.ask && chosen !== undefined && h('span', 'pn-quiet', 'Signing and promoting need a kernel: run the notebook.');
    fill(bar, h('div', 'pn-fields', h('b', '', 'Candidate rules'), h('span', '', ...prose(board.summary)), synthetic), kernelless);
    frame.classList.toggle('pn-review-live', kernel.ask !== null);
    fill(thin, h('summary', '', `Too little evidence (${numeral(board.thin.length)})`), ...board.thin.map(words => h('div', '', ...prose(words)))).hidden = !board.thin.length;
    list.draw(board.cards, chosen);
    for (const part of [rule, sides, story, deeds, outcome]) part.hidden = !chosen;
    if (!chosen) return;

    offer(people, board.people);
    offer(scopes, chosen.scopes);
    fill(
      rule,
      h('div', 'pn-heading', h('b', '', ...prose(chosen.sentence)), statusView(chosen.status), h('span', 'pn-place', chosen.id)),
      h('div', 'pn-quiet', `It holds in ${numeral(chosen.holds)} of ${numeral(chosen.of)} `, ...prose(chosen.counts), ', in ', h('span', 'pn-code', chosen.machine), '.'),
      chosen.source !== '' && h('div', 'pn-excerpt pn-block', ...highlighted(chosen.source))
    );
    fill(sides, sideView(chosen, 'supporting', 'Episodes for it'), sideView(chosen, 'opposing', 'Episodes against it'));
    fill(story, openedView(chosen)).hidden = !story.firstChild;
    fill(deeds, wordView(chosen), promotionView(chosen));
    const shown = outcomeOf(chosen);
    if (shown?.parentNode !== outcome) fill(outcome, shown);
    outcome.hidden = !shown;
    if (held) refocus(frame, active, list.element);
  }

  kernel.follow(draw);
  return frame;
}
