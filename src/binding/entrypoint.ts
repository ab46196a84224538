import { WorkerEntrypoint } from 'cloudflare:workers';
import type { Env } from '../../durable-objects/env.ts';
import type { BoundName } from '../contract/binding.ts';
import { OPERATIONS } from '../contract/operations.ts';
import { ok, type Result } from '../contract/refusals.ts';
import { type Incoming, perform } from '../kernel/perform.ts';
import { fromRpc, toRpc } from './values.ts';

/** What another Worker binds to: each operation as a method, with the same credentials, checks and answers. */
export class Binding extends WorkerEntrypoint<Env> {
  // RPC reaches only what is on the prototype.
  static {
    for (const name of Object.keys(OPERATIONS).filter((each): each is BoundName => each !== 'openSocket')) {
      Object.defineProperty(this.prototype, name, {
        async value(this: Binding, as: unknown, input: unknown = {}): Promise<Result<unknown>> {
          const result = await perform(name, incomingOf(this.env, as), () => fromRpc(input));
          return result.ok ? ok(toRpc(result.value)) : result;
        },
      });
    }
  }
}

/** The caller's types are not ours to trust. A purpose that is not text is refused when it is checked. */
function incomingOf(env: Env, as: unknown): Incoming {
  const { credential, purpose } = Object(typeof as === 'string' ? { credential: as } : as) as {
    credential?: unknown;
    purpose?: string;
  };
  return { env, token: typeof credential === 'string' ? credential : undefined, purpose };
}
