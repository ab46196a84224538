// The epilogue. `stored` names each object whose storage holds anything, as its class and its name.
import { ms, SENDS, succeeded } from './terms.mjs';

const CLEANED_AFTER_MS = 30 * 86_400_000;
const HOUR_MS = 3_600_000;

const describe = ({ op, by }) => `${op} by ${by.agent ?? by.kind}, in the epilogue,`;

export const deletionInvariants = {
  *'what has ended is deleted after 30 days, and nothing else is'({ history: { epilogue, final } }) {
    if (!epilogue.month) return;
    const { agents, sessions, atMs } = epilogue.month;
    const halted = new Set(final.agents.filter(({ status }) => status === 'halted').map(({ id }) => id));
    for (const { id, endedAt, cleanedAt } of sessions) {
      if (!cleanedAt && ms(endedAt) + CLEANED_AFTER_MS + HOUR_MS < atMs) yield `${id} was not cleaned`;
      if (cleanedAt && !(ms(endedAt) + CLEANED_AFTER_MS <= ms(cleanedAt))) yield `${id} was cleaned early`;
    }
    for (const { id, status, cleanedAt } of agents) {
      if (!cleanedAt && halted.has(id)) yield `${id} was not cleaned`;
      if (cleanedAt && status !== 'halted') yield `${id} was cleaned, and is ${status}`;
    }
  },

  *'nothing revives what was cleaned up'({ history: { epilogue } }) {
    if (!epilogue.month) return;
    const { agents, sessions, stored, atMs } = epilogue.month;
    // For its first day a deleted object keeps a mark.
    const isLongGone = ({ cleanedAt }) => ms(cleanedAt) + 25 * HOUR_MS < atMs;
    const gone = new Set([...agents, ...sessions].filter(isLongGone).map(({ id }) => id));
    for (const name of stored) if (gone.has(name.split('/')[1])) yield `${name} has storage`;
    for (const call of epilogue.calls.filter(succeeded))
      if (
        gone.has(call.by.agent) ||
        (SENDS.includes(call.op) && gone.has((call.body.items?.[0] ?? call.body).sessionId))
      )
        yield `${describe(call)} was admitted`;
  },

  *'a deleted workspace admits nobody, and leaves nothing'({ history: { epilogue } }) {
    if (!epilogue.deletion) return;
    const { workspaces, stored, atMs } = epilogue.deletion;
    const calls = epilogue.calls.filter(succeeded);
    const goneMs = calls.find(({ op, body }) => op === 'deleteWorkspace' && body.complete)?.endMs ?? atMs;
    for (const call of calls)
      if (call.by.kind !== 'admin' && goneMs <= call.startMs) yield `${describe(call)} was admitted`;
    for (const { id, status } of workspaces) yield `${id} is still listed, as ${status}`;
    for (const name of stored) if (!name.startsWith('Registry ')) yield `${name} has storage`;
  },
};
