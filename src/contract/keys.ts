import * as z from 'zod';
import { AgentId, Calls, Complete, Label, Time } from './fields.ts';
import { ById, model, pageOf, PageQuery, route, TAKES_BACK } from './operation.ts';
import { EVERY_ROLE, OPERATORS, OWNERS, Role } from './roles.ts';

export const Connection = z.object({
  client: z.string().describe('The name that the client gave itself.'),
  host: z.string().describe('Where the browser was sent with the code.'),
  endpoint: z.string().describe('The MCP endpoint that its tokens are for.'),
  endedBy: z
    .enum(['client', 'reuse'])
    .nullable()
    .describe('Set if its client revoked it, or a spent code or refresh token was used again.'),
});
export type Connection = z.output<typeof Connection>;

export const Key = model('Key', {
  id: z.string(),
  kind: z.enum(['owner', 'agent']),
  role: Role.nullable().describe("Null for an agent's key."),
  agent: z.string().nullable(),
  label: z.string().nullable(),
  device: z.string().nullable().describe('The only device that it may register.'),
  runId: z.string().nullable().describe('For a shared key, the run that all its work belongs to.'),
  awaitsRestart: z
    .boolean()
    .describe('For a shared key: its run is stopped, or something that it read is forgotten.'),
  connection: Connection.nullable().describe('Set for a key that an MCP client got by signing in.'),
  status: z.enum(['active', 'revoked', 'expired']),
  madeUnder: z
    .string()
    .nullable()
    .describe('The key that made it. Null for the admin key, and if that was not recorded.'),
  createdAt: Time,
  expiresAt: Time.nullable(),
  lastUsedAt: Time.nullable().describe('To the nearest minute.'),
  revokedAt: Time.nullable(),
});
export type Key = z.output<typeof Key>;

const Ids = z.array(z.string());

/** What was made under a key, and under the keys made with it at any depth. */
export const Made = model('Made', {
  keys: Ids.describe("The keys made with it, revoked and expired ones too. Not a halted agent's."),
  liveKeys: Ids.describe('Those of them that still work.'),
  agents: Ids.describe('Live agents that were created or spawned. They stand.'),
  grants: Ids.describe('Live grants that were issued. They stand.'),
  sessions: Ids.describe('Live sessions that were opened. They stand.'),
  upstreams: Ids.describe('Upstreams that were registered or changed since their URL was set. They stand.'),
  webhooks: Ids.describe('Webhooks whose URL was last set. They stand.'),
  partial: z
    .boolean()
    .describe(
      'True if there may be more: the key is from before makers were recorded, it has made very many keys, or sessions could not be read.',
    ),
});
export type Made = z.output<typeof Made>;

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
    input: PageQuery.extend({
      agent: AgentId.optional(),
      kind: Key.shape.kind.optional(),
      connection: z.boolean().optional().describe('Only connections, or only the other keys.'),
    }),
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
  identifyKey: route('POST', '/v1/keys/identify', {
    who: ['owner'],
    roles: EVERY_ROLE,
    event: 'key.identify',
    summary: 'Show the key that a secret belongs to, such as one found in a log',
    input: z.strictObject({ key: z.string().trim().min(1) }),
    output: Key,
    idempotent: true,
  }),
  getKeyMade: route('GET', '/v1/keys/{id}/made', {
    who: ['owner'],
    roles: EVERY_ROLE,
    event: 'key.made',
    summary: 'List what was made under a key, and under the keys made with it',
    input: ById,
    output: Made,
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
    summary:
      'Revoke a key, with its turns, device tokens, sockets and connections, and list what was made with it',
    input: ById.extend({
      cascade: z
        .boolean()
        .default(false)
        .describe("Also revokes the keys made with it, at any depth, but for the caller's own."),
    }),
    output: z.object({ key: Key, complete: Complete, calls: Calls, ...Made.shape }),
    ...TAKES_BACK,
  }),
};
