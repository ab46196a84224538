import { type Failure, Refused } from '../src/contract/refusals.ts';
import type { Gateway } from '../src/upstream/talk.ts';
import { AGENT_CALLS, type AgentProtocol } from './agent/protocol.ts';
import { AUTHORITY_CALLS, type AuthorityProtocol } from './authority/protocol.ts';
import { DIRECTORY_CALLS, type DirectoryProtocol } from './directory/protocol.ts';
import type { Env } from './env.ts';
import { FILES_CALLS, type FilesProtocol } from './files/protocol.ts';
import { type Connect, CONNECT_HEADER, INBOX_CALLS, type InboxProtocol } from './inbox/protocol.ts';
import { LEDGER_CALLS, type LedgerProtocol } from './ledger/protocol.ts';
import { LOGIN_CALLS, type LoginProtocol } from './login/protocol.ts';
import { REGISTRY_CALLS, type RegistryProtocol } from './registry/protocol.ts';
import {
  awaitObject,
  type Calling,
  type CallRules,
  type Interceptor,
  type Remote,
  remote,
} from './remote.ts';
import { SESSION_CALLS, type SessionProtocol } from './session/protocol.ts';

/** How long a caller waits for an object. The Worker outwaits an object that is itself waiting for another. */
export const DEADLINES_MS = { betweenObjects: 10_000, fromWorker: 25_000, liveCheck: 5000 } as const;

/** How many objects one request or one run of an alarm job calls at once. */
export const CALLS_AT_ONCE = 50;
/** How many it asks in all, which leaves room within the platform's 1,000 subrequests. */
export const MOST_ASKED = 800;

type Binding = { [Name in keyof Env]-?: Env[Name] extends DurableObjectNamespace ? Name : never }[keyof Env];

/** A class of objects, within the deployment's jurisdiction if it has one. */
function confined(env: Env, binding: Binding): DurableObjectNamespace {
  const jurisdiction = env.JURISDICTION as DurableObjectJurisdiction | undefined;
  // guard: objects-stay-in-the-jurisdiction
  return jurisdiction ? env[binding].jurisdiction(jurisdiction) : env[binding];
}

/** The objects of one workspace. Every name starts with its id, so no id from a request can reach another's. */
export class Objects {
  readonly workspace: string;
  readonly #env: Env;
  readonly #calling: Calling;

  constructor(env: Env, workspace: string, deadlineMs: number, calling: Partial<Calling> = {}) {
    this.#env = env;
    this.workspace = workspace;
    this.#calling = { ...calling, deadlineMs };
  }

  /** The same objects, waited for this long. */
  within(deadlineMs: number): Objects {
    return new Objects(this.#env, this.workspace, deadlineMs, this.#calling);
  }

  /** The same objects, with every call to them passing through this. */
  through(intercept: Interceptor): Objects {
    return new Objects(this.#env, this.workspace, this.#calling.deadlineMs, { ...this.#calling, intercept });
  }

  get authority(): Remote<AuthorityProtocol> {
    return this.#remote('AUTHORITY', AUTHORITY_CALLS, this.workspace);
  }

  get directory(): Remote<DirectoryProtocol> {
    return this.#remote('DIRECTORY', DIRECTORY_CALLS, this.workspace);
  }

  get files(): Remote<FilesProtocol> {
    return this.#remote('FILES', FILES_CALLS, this.workspace);
  }

  get ledger(): Remote<LedgerProtocol> {
    return this.#remote('LEDGER', LEDGER_CALLS, this.workspace);
  }

  agent(id: string): Remote<AgentProtocol> {
    return this.#remote('AGENT', AGENT_CALLS, this.nameOf(id));
  }

  login(id: string): Remote<LoginProtocol> {
    return this.#remote('LOGIN', LOGIN_CALLS, this.nameOf(id));
  }

  /** What it takes to talk to the workspace's upstreams. */
  get gateway(): Gateway {
    return { ...this.#env, login: (id) => this.login(id) };
  }

  inbox(agent: string): Remote<InboxProtocol> {
    return this.#remote('INBOX', INBOX_CALLS, this.nameOf(agent));
  }

  /** A WebSocket cannot cross RPC, so this one call to an inbox is a fetch. */
  async connectSocket(agent: string, connect: Connect): Promise<WebSocket> {
    const headers = { upgrade: 'websocket', [CONNECT_HEADER]: encodeURIComponent(JSON.stringify(connect)) };
    const response = await awaitObject('connecting a socket', this.#calling, () =>
      confined(this.#env, 'INBOX').getByName(this.nameOf(agent)).fetch('https://inbox.invalid/', { headers }),
    );
    if (response.webSocket) return response.webSocket;
    throw new Refused(await response.json<Failure>());
  }

  session(id: string): Remote<SessionProtocol> {
    // guard: objects-are-named-by-workspace
    return this.#remote('SESSION', SESSION_CALLS, this.nameOf(id));
  }

  nameOf(id: string): string {
    return `${this.workspace}/${id}`;
  }

  #remote<Protocol>(binding: Binding, rules: CallRules<Protocol>, name: string): Remote<Protocol> {
    return remote(confined(this.#env, binding), rules, name, this.#calling);
  }
}

export const registryOf = (env: Env): Remote<RegistryProtocol> =>
  remote(confined(env, 'REGISTRY'), REGISTRY_CALLS, 'registry', { deadlineMs: DEADLINES_MS.fromWorker });
