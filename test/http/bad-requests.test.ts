// Every route in the OpenAPI document gets a sound request, and then that request with each field spoiled in turn.
import fc from 'fast-check';
import { beforeEach, expect, test, vi } from 'vitest';
import type { Operation } from '../../src/contract/operation.ts';
import { OPERATIONS } from '../../src/contract/operations.ts';
import { REFUSALS } from '../../src/contract/refusals.ts';
import { scripted } from '../mcp/scripted.ts';
import { can, env, http, take, turnOf, workspace } from '../support/world.ts';

// Turning a pin on lists the upstream's tools.
beforeEach(() => {
  vi.spyOn(globalThis, 'fetch').mockImplementation((url, init) =>
    scripted().answer(new Request(url, init as RequestInit)),
  );
});

const { paths, components } = await (await http('/openapi.json')).json<any>();
const ROUTES = Object.entries<any>(paths).flatMap(([path, methods]) =>
  Object.entries<any>(methods).map(([method, spec]) => ({
    name: spec.operationId,
    method: method.toUpperCase(),
    path,
    spec,
  })),
);

const BAD_TEXT = [
  '',
  '\0',
  '\ud800',
  '../x',
  `'"; DROP TABLE cells; --`,
  '%',
  '__proto__',
  '🙂',
  'x'.repeat(3000),
  '0000-01-01T00:00:00+23:59',
  '9999-12-31T23:59:59-23:59',
];
const BAD_VALUES = [
  ...BAD_TEXT,
  null,
  true,
  -1,
  0.5,
  2 ** 53,
  1e300,
  [],
  [[]],
  [null],
  {},
  { constructor: 1 },
];

/** A workspace with one of everything, and for each field name a value that names it. */
async function furnished() {
  const w = await workspace();
  const { alice, bob, device, sessionId } = await w.pair();
  const grant = await w.grant(
    'alice',
    ['messages', 'files', 'tools', 'agents'].map((tree) => can(tree, '*')),
    { delegationDepth: 1 },
  );
  const turn = await turnOf(alice, { ttlSeconds: 3600 });
  const { messageId } = await turn.send({ sessionId, payload: 1 });
  await take(device, 1);
  await http('/v1/files/notes.txt', { method: 'PUT', token: w.token, body: 'hello' });
  const ids: Record<string, string> = {
    workspaces: w.id,
    agents: 'bob',
    keys: bob.keyId,
    grants: grant.id,
    turns: turn.id,
    sessions: sessionId,
    collaborations: (await w.createCollaboration({ name: 'launch' })).id,
  };
  const agents = { from: 'alice', to: 'bob', agent: 'alice', subject: 'bob' };
  const times = { expiresAt: new Date(Date.now() + 3_600_000).toISOString() };
  const values = {
    ...agents,
    ...times,
    sessionId,
    messageId,
    resource: 'messages/bob',
    path: 'notes.txt',
    url: 'http://127.0.0.1:1/mcp',
    waitSeconds: 0,
  };
  return {
    ids,
    values,
    bob,
    tokens: {
      admin: env.ADMIN_KEY!,
      owner: w.token,
      key: alice.token,
      turn: turn.token,
      device: device.token,
    },
  };
}

const resolve = (schema: any): any =>
  schema.$ref
    ? components.schemas[schema.$ref.split('/').at(-1)]
    : schema.allOf
      ? resolve(schema.allOf[0])
      : schema;

/** A value that fits a schema, with only the fields that it needs. */
function sound(reference: any, name: string, values: Record<string, unknown>): any {
  const schema = resolve(reference);
  if (name in values) return values[name];
  if (schema.enum) return schema.enum[0];
  const [type] = [schema.type].flat();
  if (type === 'array') return [sound(schema.items, '', values)];
  if (type === 'integer' || type === 'number') return schema.minimum ?? 1;
  if (type !== 'object') return type === 'boolean' ? false : 'word';
  const fields = Object.keys(schema.properties ?? {}).filter(
    (field) => schema.required?.includes(field) || ['to', 'from', 'waitSeconds'].includes(field),
  );
  return Object.fromEntries(fields.map((field) => [field, sound(schema.properties[field], field, values)]));
}

/** The value with one place in it, present or optional, replaced by something bad. */
function* spoiled(reference: any, value: any, values: Record<string, unknown>): Generator<unknown> {
  const schema = resolve(reference);
  yield* BAD_VALUES;
  if (schema.items) for (const item of spoiled(schema.items, value[0], values)) yield [item];
  for (const [field, inner] of Object.entries(schema.properties ?? {})) {
    // Half a second is a sound wait, and would only slow the test down.
    const variants = [...spoiled(inner, value[field] ?? sound(inner, field, values), values)].filter(
      (bad) => field !== 'waitSeconds' || bad !== 0.5,
    );
    for (const variant of variants) yield { ...value, [field]: variant };
  }
}

const encoded = (text: unknown) =>
  encodeURIComponent(
    (typeof text === 'string' ? text : JSON.stringify(text)).replace('\ud800', '\ufffd'),
  ).replace('%EF%BF%BD', '%ED%A0%80');

async function expectClearAnswer(response: Response, request: string) {
  if (response.ok) return void (await response.arrayBuffer());
  const { error } = await response.json<any>();
  const row = REFUSALS[error.code as keyof typeof REFUSALS];
  expect([request.slice(0, 300), response.status, response.status < 500, error.message !== '']).toEqual([
    request.slice(0, 300),
    row.status,
    true,
    true,
  ]);
}

/** Reading ends nothing, so the routes that read can share a workspace. */
const forReading = await furnished();

test.for(ROUTES)(
  '$method $path answers every bad request with a 4xx',
  async ({ name, method, path, spec }) => {
    const { ids, values, tokens, bob } = method === 'GET' ? forReading : await furnished();
    const token =
      name === 'reply' ? bob.token : tokens[Object.keys(spec.security[0])[0] as keyof typeof tokens];
    const known = { ...values, ...(path.includes('{id}') && { id: ids[path.split('/')[2]!] ?? 'unknown' }) };
    const parameters: any[] = spec.parameters ?? [];
    const bodySchema = spec.requestBody?.content['application/json']?.schema;
    const soundBody = bodySchema && sound(bodySchema, '', values);

    async function attempt(given: Record<string, unknown>, body: unknown) {
      const url = path.replace(/\{(\w+)\}/g, (_, field) =>
        encoded(field in given ? given[field] : sound({}, field, known)),
      );
      const query = parameters
        .filter((each) => each.in === 'query' && each.name in given)
        .map((each) => `${each.name}=${encoded(given[each.name])}`);
      const text = body === undefined ? undefined : JSON.stringify(body);
      const response = await http(`${url}?${query.join('&')}`, { method, token, body: text });
      const copy = response.clone();
      await expectClearAnswer(response, `${url}?${query.join('&')} ${text}`);
      return copy;
    }

    for (const { name: field } of parameters) {
      for (const bad of BAD_VALUES.filter((each) => field !== 'waitSeconds' || each !== 0.5))
        await attempt({ [field]: bad }, soundBody);
    }
    if (bodySchema) for (const body of spoiled(bodySchema, soundBody, values)) await attempt({}, body);

    // Unless a spoiled request was sound enough to end what it names, the sound one answers as the contract says.
    const operation: Operation = OPERATIONS[name as keyof typeof OPERATIONS];
    const answer = await attempt({}, soundBody);
    if (answer.ok && !operation.media)
      expect(operation.output.safeParse(await answer.json()).error).toBeUndefined();
    if (answer.ok) expect(Object.keys(spec.responses)).toContain(String(answer.status));
  },
);

test('random credentials, paths, queries and cursors never get a 5xx', async () => {
  const { tokens, ids } = await furnished();
  const pieces = [
    '/',
    '..',
    '.',
    '%',
    '%2F',
    '%00',
    '%C3',
    '"',
    '*',
    '-',
    ' OR ',
    'NEAR(',
    '@',
    '_',
    'turn_',
    'a',
    '9',
    'é',
    'e\u0301',
    '日本',
    '\\',
    ':',
    '^',
  ];
  const text = fc.oneof(
    fc.array(fc.constantFrom(...pieces), { maxLength: 8 }).map((parts) => parts.join('')),
    fc.string({ unit: 'binary', maxLength: 12 }),
  );
  const lists = ROUTES.filter(
    ({ method, spec }) =>
      method === 'GET' &&
      spec.security[0].owner &&
      spec.parameters?.some(({ name }: any) => name === 'after'),
  );
  expect(lists.length).toBeGreaterThan(8);

  await fc.assert(
    fc.asyncProperty(text, fc.constantFrom(...lists), fc.nat(200), async (input, list, cut) => {
      const token = tokens.turn.slice(0, cut) + encodeURIComponent(input) + tokens.turn.slice(cut + 1);
      const owner = { token: tokens.owner };
      const answers = await Promise.all([
        http('/v1/reach', { token }),
        http('/v1/reach', {
          token: tokens.key,
          headers: { 'leasehold-purpose': input.replace(/[^\x20-\xff]/g, '\t') },
        }),
        http(`/v1/files/a${input}`, owner),
        http(`/v1/files/a${input}`, { ...owner, method: 'PUT', body: input }),
        http('/v1/search', { ...owner, method: 'POST', body: JSON.stringify({ query: input }) }),
        http('/v1/explain', {
          ...owner,
          method: 'POST',
          body: JSON.stringify({ agent: 'alice', resource: `files/${input}`, action: 'read' }),
        }),
        http(`${list.path.replace('{sessionId}', ids.sessions!)}?after=${encodeURIComponent(input)}`, owner),
      ]);
      for (const [index, answer] of answers.entries()) await expectClearAnswer(answer, `request ${index}`);
    }),
    { seed: 9, numRuns: 150 },
  );
});
