import * as z from 'zod';
import { AgentId, Calls, Complete, Label, Time } from './fields.ts';
import { ById, model, pageOf, PageQuery, route, TAKES_BACK } from './operation.ts';
import { EVERY_ROLE, OPERATORS, OWNERS, Role } from './roles.ts';

export const Key = model('Key', {
  id: z.string(),
  kind: z.enum(['owner', 'agent']),
  role: Role.nullable().describe("Null for an agent's key."),
  agent: z.string().nullable(),
  label: z.string().nullable(),
  device: z.string().nullable().describe('The only device that it may register.'),
  runId: z.string().nullable().describe('For a shared key, the run that all its work belongs to.'),
  status: z.enum(['active', 'revoked', 'expired']),
  createdAt: Time,
  expiresAt: Time.nullable(),
  lastUsedAt: Time.nullable().describe('To the nearest minute.'),
  revokedAt: Time.nullable(),
});
export type Key = z.output<typeof Key>;

export const NewKey = z.object({ key: z.string().describe('Shown this once.'), keyId: z.string() });

export const keyOperations = {
  createAgentKey: route('POST', '/v1/agents/{id}/keys', {
    who: ['owner'],
    roles: OWNERS,
    event: 'key.create',
    summary: 'Create another key for an agent',
    input: z.strictObject({
      id: AgentId,
      label: Label.optional(),
      device: Label.optional(),
      sharedRun: z
        .boolean()
        .default(false)
        .describe('Makes all that is done under it one run, as for a chat client.'),
    }),
    output: NewKey.extend({ runId: Key.shape.runId }),
    statuses: [201],
  }),
  listKeys: route('GET', '/v1/keys', {
    who: ['owner'],
    roles: EVERY_ROLE,
    event: 'key.list',
    summary: 'List keys',
    input: PageQuery.extend({ agent: AgentId.optional(), kind: Key.shape.kind.optional() }),
    output: pageOf(Key),
  }),
  getKey: route('GET', '/v1/keys/{id}', {
    who: ['owner'],
    roles: EVERY_ROLE,
    event: 'key.get',
    summary: 'Show a key',
    input: ById,
    output: Key,
  }),
  restartKey: route('POST', '/v1/keys/{id}/restart', {
    who: ['owner'],
    roles: OWNERS,
    event: 'key.restart',
    summary: "Stop a shared key's run, and begin a new one",
    input: ById,
    output: Key.extend({
      stoppedRunId: z.string(),
      complete: z
        .boolean()
        .describe('False while the old run is still being stopped. To wait for that, stop it by its id.'),
    }),
  }),
  revokeKey: route('POST', '/v1/keys/{id}/revoke', {
    who: ['owner'],
    roles: OPERATORS,
    event: 'key.revoke',
    summary: 'Revoke a key, with its turns, device tokens and sockets',
    input: ById,
    output: z.object({
      key: Key,
      complete: Complete,
      calls: Calls,
      grants: z.array(z.string()).describe('Live grants issued under this key. They stand.'),
      agents: z.array(z.string()).describe('Live agents created or spawned under this key. They stand.'),
    }),
    ...TAKES_BACK,
  }),
};
