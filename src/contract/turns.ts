import * as z from 'zod';
import { Capability } from './capabilities.ts';
import { AgentId, Calls, Complete, Id, Purpose, seconds, Time } from './fields.ts';
import { DEFAULT_PURPOSE } from './grants.ts';
import { LIMITS } from './limits.ts';
import { MessageId } from './messages.ts';
import { ById, model, pageOf, PageQuery, route, TAKES_BACK } from './operation.ts';
import { EVERY_ROLE, OPERATORS } from './roles.ts';

export const Turn = model('Turn', {
  id: z.string(),
  agent: z.string(),
  keyId: z.string(),
  purpose: z.string(),
  traceId: z.string(),
  parentId: z.string().nullable(),
  status: z.enum(['open', 'closed', 'paused', 'expired']),
  createdAt: Time,
  expiresAt: Time,
});
export type Turn = z.output<typeof Turn>;

const Reach = z.array(Capability).describe('Advice only: each call is authorized by itself.');

export const turnOperations = {
  openTurn: route('POST', '/v1/turns', {
    who: ['key'],
    event: 'turn.open',
    summary: "Open a turn, with a snapshot of the agent's grants",
    input: z.strictObject({
      purpose: Purpose.optional().describe(
        `The default is that of the resumed turn, or "${DEFAULT_PURPOSE}".`,
      ),
      ttlSeconds: seconds(LIMITS.turnSeconds.most).default(LIMITS.turnSeconds.default),
      grantIds: z.array(Id).max(LIMITS.grantsPerAgent).optional().describe('Limits the snapshot to these.'),
      parentId: Id.optional().describe(
        'An open turn of this workspace, whose ancestry and trace this one inherits.',
      ),
      resume: Id.optional().describe('A pause of this agent.'),
      cause: z
        .strictObject({ sessionId: Id, messageId: MessageId })
        .optional()
        .describe(
          'A message that this agent was handed, whose run this turn joins. Not with parentId or resume.',
        ),
    }),
    output: Turn.extend({ token: z.string(), reach: Reach }),
    statuses: [201],
  }),
  getReach: route('GET', '/v1/reach', {
    who: ['turn'],
    event: 'turn.reach',
    summary: 'List what this turn may do',
    input: z.strictObject({}),
    output: z.object({ reach: Reach }),
  }),
  listTurns: route('GET', '/v1/turns', {
    who: ['owner'],
    roles: EVERY_ROLE,
    event: 'turn.list',
    summary: 'List open turns',
    input: PageQuery.extend({ agent: AgentId.optional() }),
    output: pageOf(Turn),
  }),
  getTurn: route('GET', '/v1/turns/{id}', {
    who: ['owner', 'turn'],
    roles: EVERY_ROLE,
    event: 'turn.get',
    summary: 'Show a turn',
    input: ById,
    output: Turn,
  }),
  closeTurn: route('POST', '/v1/turns/{id}/close', {
    who: ['owner', 'turn'],
    roles: OPERATORS,
    event: 'turn.close',
    summary: 'End a turn',
    input: ById,
    output: Turn.extend({ complete: Complete, calls: Calls }),
    ...TAKES_BACK,
  }),
  pauseTurn: route('POST', '/v1/turns/{id}/pause', {
    who: ['turn'],
    event: 'turn.pause',
    summary: 'End this turn, keeping its ancestry for one later resume',
    input: ById,
    output: z.object({ pauseId: z.string(), expiresAt: Time }),
  }),
};
