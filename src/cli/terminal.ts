import type { Host } from './host.ts';

/** What could move the cursor, forge a line or reorder the text around it. */
const UNSAFE = /[\p{Cc}\p{Cs}\p{Zl}\p{Zp}\p{Bidi_Control}]/gu;

/** Spells out unsafe characters as JSON would, so that JSON which passes through keeps its meaning. */
export const escapeText = (text: string): string =>
  text.replace(UNSAFE, (character) =>
    character === '\n' ? '\\n' : `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );

/** Every line that a command prints goes through here, so text from agents is only ever text. */
export class Terminal {
  readonly #host: Host;
  readonly json: boolean;

  constructor(host: Host, json: boolean) {
    this.#host = host;
    this.json = json;
  }

  /** A result: one line of JSON for programs, or these lines for people. */
  show(value: unknown, lines: string[]): void {
    this.#host.stdout.write(block(this.json ? [JSON.stringify(value)] : lines));
  }

  /** Part of a result, for people, as it happens. Programs get it whole from `show`. */
  say(...lines: string[]): void {
    if (!this.json) this.#host.stdout.write(block(lines));
  }

  /** What is not the result goes to standard error, and so stays out of pipes. */
  note(...lines: string[]): void {
    this.#host.stderr.write(block(lines));
  }

  /** For people. Programs find warnings in the result. */
  warn(warnings: string[]): void {
    if (!this.json) this.note(...warnings.map((warning) => `Warning: ${warning}`));
  }
}

const block = (lines: string[]): string => lines.map((line) => `${escapeText(line)}\n`).join('');
