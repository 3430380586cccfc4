// The way to Python, for what a saved view does not hold. The views work without it.

/** Resolves to JSON text, and rejects with words for the reader. */
export type Ask = (question: object | null) => Promise<string>;

/** What live.ts announces on `window` each time that its widget is shown. */
export interface Channel {
  name: string;
  ask(output: number, question: object | null): Promise<string>;
  onClose(listener: () => void, until: AbortSignal): void;
}
export const MIME = 'application/vnd.polynb.v1+json';
export const ANNOUNCEMENT = 'polynb:channel';

export class Kernel {
  ask: Ask | null = null;
  /** Makes these the output's forms, so that a saved notebook has the view as it was left. */
  keep: (forms: Record<string, unknown>) => void = () => undefined;
  private readonly followers: (() => void)[] = [];

  /** `remedy` tells the reader how to get a kernel. */
  constructor(readonly remedy: string) {}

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
