import type { Command } from 'commander';
import { type Client, createClient } from '../client/index.ts';
import { Failure } from './failure.ts';
import type { Host } from './host.ts';
import { Terminal } from './terminal.ts';

export const DEFAULT_PORT = 8787;
export const DEFAULT_URL = `http://127.0.0.1:${DEFAULT_PORT}`;

/** Where each kind of key is looked for, in order, when there is no `--key`. */
const KEY_VARIABLES = {
  owner: ['LEASEHOLD_KEY'],
  agent: ['LEASEHOLD_AGENT_KEY', 'LEASEHOLD_KEY'],
  admin: ['LEASEHOLD_ADMIN_KEY', 'ADMIN_KEY', 'LEASEHOLD_KEY'],
} as const;
export type KeyKind = keyof typeof KEY_VARIABLES;

/** What commands share: the process, the global options and the client. */
export class Context {
  readonly host: Host;
  readonly #program: Command;

  constructor(host: Host, program: Command) {
    this.host = host;
    this.#program = program;
  }

  get #options(): { url?: string; key?: string; json?: boolean } {
    return this.#program.opts();
  }

  get terminal(): Terminal {
    return new Terminal(this.host, this.#options.json ?? false);
  }

  get url(): string {
    const url = (this.#options.url ?? this.host.env.LEASEHOLD_URL ?? DEFAULT_URL).trim();
    if (/^https?:\/\//i.test(url) && URL.canParse(url)) return url.replace(/\/+$/, '');
    throw new Failure('usage', `"${url}" is not an http or https URL.`, {
      hint: 'Set --url or LEASEHOLD_URL to one such as https://leasehold.example.com.',
    });
  }

  key(...kinds: [KeyKind, ...KeyKind[]]): string {
    const variables = kinds.flatMap((kind) => KEY_VARIABLES[kind]);
    const key = (this.#options.key ?? variables.map((name) => this.host.env[name]).find(Boolean))?.trim();
    const hint = `Set ${KEY_VARIABLES[kinds[0]][0]}, or pass --key.`;
    if (!key) throw new Failure('credential', `This needs an ${kinds.join(' or ')} key.`, { hint });
    // Left to `fetch`, this would be an error that quotes the key.
    if (/[^\x20-\x7e]/.test(key))
      throw new Failure('credential', 'The key holds a character that no key has.', { hint });
    return key;
  }

  client(...kinds: [KeyKind, ...KeyKind[]]): Client {
    return createClient({ url: this.url, credential: this.key(...kinds) });
  }
}
