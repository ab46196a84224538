import { connectSocket } from '../../durable-objects/inbox/connect.ts';
import { DEADLINES_MS } from '../../durable-objects/objects.ts';
import { millis } from '../contract/fields.ts';
import type { inboxOperations } from '../contract/inbox.ts';
import { parseJson } from '../contract/json.ts';
import { mintCredential } from '../crypto/credentials.ts';
import type { Handlers } from './call.ts';

/** A poll that keeps losing the mail to other replicas gives up after this many looks, inside the subrequest limit. */
const MOST_LOOKS = 200;

export const inboxHandlers: Handlers<typeof inboxOperations> = {
  async registerDevice({ env, objects, caller, audit }, names) {
    const { agent, keyId, device, expiresMs } = caller;
    const { token, hash } = mintCredential(env, { kind: 'device', workspace: objects.workspace, agent });
    return {
      token,
      ...(await objects.inbox(agent).registerDevice({ keyId, device, expiresMs }, names, hash, audit)),
    };
  },

  /** Waiting and taking are separate calls, so that nothing is dispatched to a caller that has gone away. */
  async receive({ objects, caller, audit, signal }, { max, waitSeconds, ackSeconds, senders }) {
    const inbox = objects.within(millis(waitSeconds) + DEADLINES_MS.fromWorker).inbox(caller.agent);
    const untilMs = Date.now() + millis(waitSeconds);
    for (let looks = 0; looks < MOST_LOOKS && !signal?.aborted; looks++) {
      const poll = { most: max, ackMs: millis(ackSeconds), senders, isNewRequest: looks === 0 };
      const messages = await inbox.receive(caller.proof, poll, audit);
      const items = messages.map(({ bytes: _bytes, ...message }) => ({
        ...message,
        payload: parseJson(message.payload),
      }));
      if (items.length > 0) return { items };
      const leftMs = untilMs - Date.now();
      if (leftMs <= 0 || !(await inbox.waitForMail(caller.proof, leftMs, senders))) break;
    }
    return { items: [] };
  },

  ack: async ({ objects, caller, audit }, { acks }) => ({
    items: await objects.inbox(caller.agent).acknowledge(caller.proof, acks, audit),
  }),

  openSocket: ({ env, objects, caller, audit }, { ackSeconds }) =>
    connectSocket(env, objects, caller.agent, { proof: caller.proof, ackMs: millis(ackSeconds), audit }),
};
