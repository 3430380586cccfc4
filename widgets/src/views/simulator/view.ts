// The simulator. Each button sends Python a method's name and its arguments, and the answer is the whole view again.
// What lies under the journal changes as its cursor moves, so the slider stays where the hand is.

import { button, fill, h, numeral, prose, set } from '../dom';
import { failureText, type Kernel, MIME } from '../kernel';
import { readView } from '../schema';
import { testView } from '../test-file';
import { formOf, plainButton, type Press, textControl } from './buttons';
import { cardsView, statusView, workView } from './panels';
import { type Control, reply, type Simulator } from './schema';
import { timelineView } from './timeline';

const SAVED = 'The buttons need a kernel: run the cell. The journal can be stepped without one.';

export function simulatorView(first: Simulator, kernel: Kernel): HTMLElement {
  let view = first;
  let focus: string | null = null;
  let busy = false;
  const opened = new Set<string>();
  const body = h('div', 'pn-sim-body');
  const said = set(h('div', 'pn-sim-said'), { role: 'status' });
  const root = h('div', 'pn-explorer pn-sim', body, said);

  function say(message: string, failed: boolean, test = ''): void {
    said.classList.toggle('pn-sim-failed', failed);
    fill(said, ...prose(message), test !== '' && testView(test, 'test_run.py'));
  }

  /** `at` is the event to show afterwards; by default, the last. */
  async function ask(question: () => object, at?: number): Promise<void> {
    if (!kernel.ask) return say(SAVED, false);
    if (busy) return;
    set(root, { 'aria-busy': (busy = true) });
    try {
      const answer = reply(JSON.parse(await kernel.ask({ branch: view.branch, moment: view.moment, focus, ...question() })));
      const next = readView(answer.forms[MIME]).simulator ?? view;
      // A refused press changes nothing, so what was typed stays.
      if (JSON.stringify(next) !== JSON.stringify(view) || (at !== undefined && !answer.failed)) {
        view = next;
        draw(at);
        kernel.keep(answer.forms);
      }
      say(answer.message, answer.failed, answer.test);
    } catch (failure) {
      say(failureText(failure), true);
    } finally {
      set(root, { 'aria-busy': (busy = false) });
    }
  }

  const press: Press = (method, args, options) => void ask(() => ({ method, args, options: options() }));
  const onThisPage: Press = (method, args, options) =>
    void ask(() => ({ method, args, options: options(), last: method === 'open_journal' ? null : view.rows.at(-1)?.number }));

  const fetchAround = (at: number) => void ask(() => ({ last: at + Math.floor(view.rows.length / 2) }), at);

  function headView(): HTMLElement {
    const branches = view.branches.map((name, branch) =>
      set(button('pn-chip', () => void ask(() => ({ branch })), name), { 'aria-pressed': branch === view.branch, 'data-key': `branch ${branch}` })
    );
    const standing = statusView(view.standing, view.readOnly ? 'neutral' : 'inconclusive');
    const title = h('div', 'pn-fields', h('b', '', view.title), standing, h('span', 'pn-quiet', ...prose(view.why)));
    const notes = view.notes.map(note => h('div', 'pn-sim-note', ...prose(note)));
    return h('div', 'pn-bar', title, h('div', 'pn-chips', ...branches), h('div', 'pn-quiet pn-sim-saved', SAVED), ...notes);
  }

  function pagerView(): HTMLElement | null {
    const [from, to] = [view.rows[0]?.number ?? 0, view.rows.at(-1)?.number ?? 0];
    if (view.rows.length >= view.total) return null;
    const number: Control = { ...textControl('event', ''), kind: 'number', value: Math.max(1, from - 1), low: 1, high: view.total };
    const go: Press = (_method, _args, options) => fetchAround(Number(options().event));
    return formOf([plainButton('Go to', '', number)], 'pager', go, h('span', 'pn-quiet', `showing ${numeral(from)} to ${numeral(to)}`));
  }

  function toolsView(): HTMLElement {
    const clock = h('span', '', 'Clock ', h('b', 'pn-sim-clock', view.clock));
    const tools = h('div', 'pn-sim-tools', clock, ...view.tools.map(tool => formOf([tool], 'tool', press)));
    if (view.others.length) {
      const show: Press = (_method, _args, options) => {
        focus = options().instance as string;
        void ask(() => ({}));
      };
      const instance: Control = { ...textControl('instance', ''), kind: 'choice', options: view.others };
      tools.append(formOf([plainButton('Show', '', instance)], 'tool', show));
    }
    return tools;
  }

  function filesView(): HTMLElement {
    const path = textControl('path', 'run.sqlite');
    const checks = [plainButton('Verify', 'verify'), plainButton('Replay', 'replay')];
    const files = [plainButton('Open', 'open_journal', path)];
    if (!view.readOnly) {
      checks.push(plainButton('Export as a test', 'to_pytest'));
      files.unshift(plainButton('Save', 'save', path));
    }
    return h('div', 'pn-bar', formOf(checks, 'check', onThisPage), formOf(files, 'file', onThisPage));
  }

  function draw(at?: number): void {
    const active = document.activeElement;
    const held = body.contains(active);
    const key = (active?.closest('[data-key]') ?? active?.closest('form')?.querySelector('[data-key]'))?.getAttribute('data-key');
    const [cards, below] = [h('div', 'pn-sim-cards'), h('div')];
    let number = 0;
    const fork: Press = (method, _args, options) => press(method, [number], options);
    const forking = !view.readOnly && formOf([plainButton('Fork from here', 'fork')], 'fork', fork);
    const moved = (index: number) => {
      number = view.rows[index]?.number ?? 0;
      const now = !view.readOnly && number === view.total;
      fill(cards, ...cardsView(view, index, now ? press : null, opened));
      const past = h('div', 'pn-remark pn-quiet', 'This is the past. Fork to go on from here, or go to the last event.');
      fill(below, ...(now ? [workView(view, press), toolsView()] : [!view.readOnly && past]));
    };
    const timeline = timelineView(view, moved, fetchAround);
    fill(body, headView(), h('div', 'pn-bar', timeline.stepper, pagerView(), forking), timeline.table, cards, below, filesView());
    const index = view.rows.findIndex(row => row.number === at);
    timeline.goTo(index < 0 ? view.rows.length : index);
    if (!held) return;
    // Left on the page's body, the focus would hand the next key to the notebook.
    const same = [...body.querySelectorAll<HTMLElement>('[data-key]')].find(each => each.dataset.key === key && each.offsetParent);
    (same ?? timeline.table).focus({ preventScroll: true });
  }

  draw();
  kernel.follow(() => root.classList.toggle('pn-sim-live', kernel.ask !== null));
  return root;
}
