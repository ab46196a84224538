import type { Served } from '../remote.ts';
import { requireActor } from './access.ts';
import { accessCalls } from './calls/access.ts';
import { agentCalls } from './calls/agents.ts';
import { decisionCalls } from './calls/decisions.ts';
import { grantCalls } from './calls/grants.ts';
import { upstreamCalls } from './calls/upstreams.ts';
import { webhookCalls } from './calls/webhooks.ts';
import { CleaningUp } from './cleaning-up.ts';
import type { Answering, Core } from './core.ts';
import type { AuthorityProtocol, DeletionCalls } from './protocol.ts';

const CALLS: Answering<Omit<AuthorityProtocol, keyof DeletionCalls>> = {
  ...accessCalls,
  ...agentCalls,
  ...decisionCalls,
  ...grantCalls,
  ...upstreamCalls,
  ...webhookCalls,
};

/** A workspace's agents, keys, grants, ceiling and upstreams. Whatever is taken back commits here first, and is then announced. */
export class Authority extends CleaningUp implements Served<DeletionCalls> {
  readonly #core: Core = {
    objects: this.objects,
    stores: this.stores,
    outbox: this.outbox,
    read: (...given) => this.read(...given),
    transaction: (...given) => this.transaction(...given),

    change: (change, order, by) =>
      this.transaction({ audit: by.audit }, (stores) => {
        requireActor(stores, by.actor);
        return change(stores, order, by);
      }),

    announced: async (topic, change, answer) => {
      if (!change.ok) return change;
      const complete = await this.outbox.deliverUnder(topic);
      return this.read((stores) => answer(stores, complete, change.value));
    },
  };

  // RPC reaches only what is on the prototype.
  static {
    const calls = CALLS as Record<string, (core: Core, ...args: never[]) => unknown>;
    for (const [name, call] of Object.entries(calls)) {
      Object.assign(this.prototype, {
        [name](this: Authority, ...args: never[]) {
          return call(this.#core, ...args);
        },
      });
    }
  }
}
