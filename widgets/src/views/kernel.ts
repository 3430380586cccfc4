// The way to Python, for what a saved view does not hold. The views work without it.

import type { Hunk } from './schema';

/** Resolves to JSON text, and rejects with words for the reader. */
export type Ask = (question: object | null) => Promise<string>;

/** What live.ts announces on `window` each time that its widget is shown. */
export interface Channel {
  name: string;
  ask(output: number, question: object | null): Promise<string>;
  onClose(listener: () => void, until: AbortSignal): void;
}

/** The notebook that an output is in: see ../notebook.ts. */
export interface Notebook {
  /** Edits the cells that have these stamps. It resolves to words for the reader, or rejects with them. */
  edit(stamps: number[], hunks: Hunk[]): Promise<string>;
  notes(): unknown[];
  keepNotes(notes: unknown[]): void;
}

export const MIME = 'application/vnd.polynb.v1+json';
export const ANNOUNCEMENT = 'polynb:channel';

export class Kernel {
  ask: Ask | null = null;
  /** Makes these the output's forms, so that a saved notebook has the view as it was left. */
  keep: (forms: Record<string, unknown>) => void = () => undefined;
  /** Known once the output is on the page. */
  notebook: Notebook | null = null;
  private readonly followers: (() => void)[] = [];

  /** `remedy` tells the reader how to get a kernel. `inPage` is for a page that stands alone, and never has cells. */
  constructor(
    readonly remedy: string,
    readonly inPage = false
  ) {}

  follow(follower: () => void): void {
    this.followers.push(follower);
    follower();
  }

  connect(ask: Ask | null): void {
    this.ask = ask;
    for (const follower of this.followers) follower();
  }
}

export const failureText = (failure: unknown) => (failure instanceof Error ? failure.message : String(failure));
