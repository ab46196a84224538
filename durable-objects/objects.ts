import type { Agent } from './agent/agent.ts';
import type { Authority } from './authority/authority.ts';
import type { Directory } from './directory/directory.ts';
import type { Env } from './env.ts';
import type { Files } from './files/files.ts';
import type { Inbox } from './inbox/inbox.ts';
import type { Ledger } from './ledger/ledger.ts';
import type { Registry } from './registry/registry.ts';
import type { Session } from './session/session.ts';
import { remote, type Remote } from './storage/remote.ts';

/** How long a caller waits for an object. The Worker outwaits an object that is itself waiting for another. */
export const DEADLINES_MS = { betweenObjects: 10_000, fromWorker: 25_000, liveCheck: 5000 } as const;

/** The objects of one workspace. Every name starts with its id, so no id from a request can reach another's. */
export class Objects {
  readonly workspace: string;
  readonly #env: Env;
  readonly #deadlineMs: number;

  constructor(env: Env, workspace: string, deadlineMs: number) {
    this.#env = env;
    this.workspace = workspace;
    this.#deadlineMs = deadlineMs;
  }

  /** The same objects, waited for this long. */
  within(deadlineMs: number): Objects {
    return new Objects(this.#env, this.workspace, deadlineMs);
  }

  get authority(): Remote<Authority> {
    return remote(this.#env.AUTHORITY, this.workspace, this.#deadlineMs);
  }

  get directory(): Remote<Directory> {
    return remote(this.#env.DIRECTORY, this.workspace, this.#deadlineMs);
  }

  get files(): Remote<Files> {
    return remote(this.#env.FILES, this.workspace, this.#deadlineMs);
  }

  get ledger(): Remote<Ledger> {
    return remote(this.#env.LEDGER, this.workspace, this.#deadlineMs);
  }

  agent(id: string): Remote<Agent> {
    return remote(this.#env.AGENT, this.nameOf(id), this.#deadlineMs);
  }

  inbox(agent: string): Remote<Inbox> {
    return remote(this.#env.INBOX, this.nameOf(agent), this.#deadlineMs);
  }

  session(id: string): Remote<Session> {
    // guard: objects-are-named-by-workspace
    return remote(this.#env.SESSION, this.nameOf(id), this.#deadlineMs);
  }

  nameOf(id: string): string {
    return `${this.workspace}/${id}`;
  }
}

export const registryOf = (env: Env): Remote<Registry> =>
  remote(env.REGISTRY, 'registry', DEADLINES_MS.fromWorker);
