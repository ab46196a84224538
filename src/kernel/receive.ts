import { DEADLINES_MS } from '../../durable-objects/objects.ts';
import { isUnavailable } from '../../durable-objects/remote.ts';
import { millis, timeText } from '../contract/fields.ts';
import type { inboxOperations } from '../contract/inbox.ts';
import { parseJson } from '../contract/json.ts';
import { asFailure } from '../contract/refusals.ts';
import { mintCredential } from '../crypto/credentials.ts';
import { mintId } from '../crypto/ids.ts';
import { asTicket } from '../crypto/tickets.ts';
import type { Handlers } from './call.ts';
import { live } from './failures.ts';
import { lastGate } from './last-gate.ts';
import { cancellable } from './mcp-session.ts';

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
  async receive(call, { max, waitSeconds, ackSeconds, senders }) {
    const { objects, caller, audit, signal } = call;
    const inbox = objects.within(millis(waitSeconds) + DEADLINES_MS.fromWorker).inbox(caller.agent);
    const untilMs = Date.now() + millis(waitSeconds);
    for (let looks = 0; looks < MOST_LOOKS && !signal?.aborted; looks++) {
      const poll = {
        id: mintId('poll'),
        most: max,
        ackMs: millis(ackSeconds),
        senders,
        isNewRequest: looks === 0,
      };
      const messages = await inbox.receive(caller.proof, poll, audit).catch(async (thrown: unknown) => {
        // guard: lost-poll-is-undone
        if (isUnavailable(thrown)) await live(objects).inbox(caller.agent).undoPoll(poll.id).catch(asFailure);
        throw thrown;
      });
      const items = messages.map(({ bytes: _bytes, ...message }) => ({
        ...message,
        payload: parseJson(message.payload),
      }));
      if (items.length > 0) return { items };
      const leftMs = untilMs - Date.now();
      if (leftMs <= 0 || !(await cancellable(call, inbox.waitForMail(caller.proof, leftMs, senders)))) break;
      await lastGate(call);
    }
    return { items: [] };
  },

  ack: async ({ objects, caller, audit }, { acks }) => ({
    items: await objects.inbox(caller.agent).acknowledge(caller.proof, acks, audit),
  }),

  async createSocketTicket({ env, objects, caller: { agent, proof }, audit }) {
    const { token, hash } = mintCredential(env, { kind: 'device', workspace: objects.workspace, agent });
    const expiresMs = await objects.inbox(agent).addTicket(proof, hash, audit);
    return { ticket: asTicket(token), expiresAt: timeText(expiresMs) };
  },

  openSocket: ({ objects, caller, audit }, { ackSeconds }) =>
    objects.connectSocket(caller.agent, { proof: caller.proof, ackMs: millis(ackSeconds), audit }),
};
