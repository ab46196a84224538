import * as z from 'zod';
import { Calls, Complete, line, Name, seconds, Time } from './fields.ts';
import { LIMITS } from './limits.ts';
import { CREATES_OR_FINDS, model, pageOf, PageQuery, route, TAKES_BACK } from './operation.ts';
import { EVERY_ROLE, OWNERS } from './roles.ts';

/** Joins an upstream's name to a tool's at `/mcp`. */
export const TOOL_SEPARATOR = '__';

export const UpstreamName = Name.max(LIMITS.upstreamNameChars).refine(
  (name) => !`${name}_`.includes(TOOL_SEPARATOR),
  'must not hold "__" or end with "_"',
);

/** Headers that HTTP or MCP give a meaning to. */
const RESERVED_HEADER =
  /^(mcp-.*|leasehold-caller|content-.*|accept|accept-encoding|connection|expect|host|keep-alive|te|trailer|transfer-encoding|upgrade)$/i;

const UpstreamHeaders = z
  .record(
    z.string(),
    z
      .string()
      .max(LIMITS.upstreamHeaders.chars)
      .regex(/^[\t\x20-\x7e]*$/, 'must be printable ASCII'),
  )
  .superRefine((headers, context) => {
    const names = Object.keys(headers);
    const reject = (message: string, ...path: string[]): void =>
      context.addIssue({ code: 'custom', message, path });
    if (names.length > LIMITS.upstreamHeaders.most) reject(`may be ${LIMITS.upstreamHeaders.most} at most`);
    for (const name of names) {
      if (!/^[\w!#$%&'*+.^`|~-]{1,128}$/.test(name)) reject('is not the name of a header', name);
      else if (RESERVED_HEADER.test(name)) reject('is set by Leasehold', name);
    }
  });

const Trust = z.enum(['untrusted', 'trusted']);

const Settings = z.object({
  pin: z.boolean().describe('Only the tools and instructions that an owner has accepted are passed on.'),
  checkArguments: z.boolean().describe("Whether arguments that surely break a tool's schema are refused."),
  identify: z
    .boolean()
    .describe('Whether each request says who is calling, in a signed Leasehold-Caller header.'),
  declareRoots: z
    .boolean()
    .describe(
      "Whether a 2025 server is told that its client has roots. It must ask for them on the call's own stream.",
    ),
  timeoutSeconds: seconds(LIMITS.upstreamSeconds.most).describe(
    'How long a call may go without an answer or progress.',
  ),
});
export type UpstreamSettings = z.output<typeof Settings>;

export const UPSTREAM_DEFAULTS: UpstreamSettings = {
  pin: false,
  checkArguments: true,
  identify: false,
  declareRoots: false,
  timeoutSeconds: LIMITS.upstreamSeconds.call,
};

export const OAuthGrant = z.enum(['authorization_code', 'client_credentials']);
export type OAuthGrant = z.output<typeof OAuthGrant>;

const OAuthText = z
  .string()
  .min(1)
  .max(LIMITS.oauthSettingChars)
  .regex(/^[\x20-\x7e]*$/, 'must be printable ASCII');

const OAuthWanted = z
  .strictObject({
    grant: OAuthGrant.describe(
      'Sign in by OAuth: a person does so in a browser, or the client does by itself.',
    ),
    clientId: OAuthText.optional().describe(
      'Of a client that its issuer knows. Left out, Leasehold registers one.',
    ),
    clientSecret: OAuthText.optional().describe("That client's. It is stored encrypted."),
    scope: OAuthText.optional().describe('Separated by spaces. The default is what the server asks for.'),
  })
  .superRefine(({ grant, clientId, clientSecret }, context) => {
    const need = (field: string, why: string): void =>
      context.addIssue({ code: 'custom', path: [field], message: `is needed ${why}` });
    if (grant === 'client_credentials' && !clientId) need('clientId', 'for client_credentials');
    else if (grant === 'client_credentials' && !clientSecret) need('clientSecret', 'for client_credentials');
    else if (clientSecret && !clientId) need('clientId', 'with a client secret');
  });

export const UpstreamOAuth = model('UpstreamOAuth', {
  grant: OAuthGrant,
  clientId: z.string().nullable(),
  hasSecret: z.boolean(),
  scope: z.string().nullable(),
  secretIssuer: z
    .string()
    .nullable()
    .describe('The only issuer that is sent the secret. Null until its first use.'),
  signedInAt: Time.nullable().describe('When a person last signed in. The issuer may have ended that since.'),
});
export type UpstreamOAuth = z.output<typeof UpstreamOAuth>;

const Trouble = z.enum(['unauthorized', 'unreachable', 'invalid']);
const Problem = z.string().describe('What is wrong, and what to do.');

export const Upstream = model('Upstream', {
  name: z.string(),
  url: z.string(),
  headerNames: z.array(z.string()).describe('Their values are never shown.'),
  oauth: UpstreamOAuth.nullable().describe('Its tokens and secret are never shown.'),
  trust: Trust,
  cost: z.object({ perExchange: z.int() }),
  ...Settings.shape,
  failing: z
    .object({ status: Trouble, problem: Problem, since: Time })
    .nullable()
    .describe('Null unless the last request for one of its lists failed.'),
  createdAt: Time,
  updatedAt: Time,
});
export type Upstream = z.output<typeof Upstream>;

const Digest = z.string().regex(/^[0-9a-f]{64}$/, 'must be a digest from the list of its tools');
const PinState = z
  .enum(['offered', 'accepted', 'changed', 'new'])
  .describe('`offered` without a pin. With one, only `accepted` is passed on.');
export type PinState = z.output<typeof PinState>;
const Fields = z.record(z.string(), z.unknown());

export const OfferedTool = model('OfferedTool', {
  name: z.string(),
  description: z.string().nullable(),
  annotations: Fields.nullable(),
  definition: Fields.describe('All that a client is shown, which is what the digest covers.'),
  digest: Digest,
  state: PinState,
  accepted: z.object({ digest: Digest, definition: Fields }).optional().describe('For a changed tool.'),
});
export type OfferedTool = z.output<typeof OfferedTool>;

export const Offer = z.object({
  status: z.enum(['ok', ...Trouble.options]),
  problem: Problem.nullable(),
  items: z.array(OfferedTool),
  skipped: z
    .array(z.object({ name: z.string().nullable(), reason: z.string() }))
    .describe('Tools that no client could use.'),
  instructions: z
    .object({
      text: z.string(),
      digest: Digest,
      state: PinState,
      accepted: z.object({ digest: Digest, text: z.string() }).optional(),
    })
    .nullable(),
});

export type Offer = z.output<typeof Offer>;

const ByName = z.strictObject({ name: UpstreamName });

export const upstreamOperations = {
  putUpstream: route('PUT', '/v1/upstreams/{name}', {
    who: ['owner'],
    roles: OWNERS,
    event: 'upstream.put',
    summary:
      'Register an MCP server, or replace its settings. Left out, oauth, pin, checkArguments, identify, declareRoots and timeoutSeconds keep their values',
    input: ByName.extend({
      url: line(LIMITS.upstreamUrlChars).describe('HTTPS, or loopback when Leasehold runs locally.'),
      headers: UpstreamHeaders.default({}).describe('Sent with every request, and stored encrypted.'),
      keepHeaders: z.boolean().optional().describe('Keep the stored headers, in place of giving them again.'),
      oauth: OAuthWanted.nullable().optional().describe('Null removes it.'),
      trust: Trust.default('untrusted'),
      cost: z
        .strictObject({ perExchange: z.int().min(0).max(LIMITS.costPerExchange) })
        .default({ perExchange: 1 }),
      ...Settings.partial().shape,
    }),
    output: Upstream.extend({ created: z.boolean() }),
    idempotent: true,
    ...CREATES_OR_FINDS,
  }),
  deleteUpstream: route('DELETE', '/v1/upstreams/{name}', {
    who: ['owner'],
    roles: OWNERS,
    event: 'upstream.delete',
    summary: 'Remove an MCP server',
    input: ByName.extend({
      cancel: z.boolean().default(false).describe('Also cancel its tasks and end its sessions.'),
    }),
    output: z.object({ name: z.string(), deleted: z.boolean(), complete: Complete, calls: Calls }),
    ...TAKES_BACK,
  }),
  authorizeUpstream: route('POST', '/v1/upstreams/{name}/authorize', {
    who: ['owner'],
    roles: OWNERS,
    event: 'upstream.authorize',
    summary: 'Get a link with which a person signs in to an MCP server. It ends any earlier link',
    input: ByName,
    output: z.object({ url: z.string().describe('For a browser. It works once.'), expiresAt: Time }),
    idempotent: true,
  }),
  getUpstream: route('GET', '/v1/upstreams/{name}', {
    who: ['owner'],
    roles: EVERY_ROLE,
    event: 'upstream.get',
    summary: 'Show an MCP server',
    input: ByName,
    output: Upstream,
  }),
  listUpstreamTools: route('GET', '/v1/upstreams/{name}/tools', {
    who: ['owner'],
    roles: EVERY_ROLE,
    event: 'upstream.inspect',
    summary: 'Ask an MCP server for its tools now, and show them or its problem',
    input: ByName,
    output: Offer,
  }),
  acceptUpstreamTools: route('POST', '/v1/upstreams/{name}/accept', {
    who: ['owner'],
    roles: OWNERS,
    event: 'upstream.accept',
    summary: "Accept a pinned server's changed or new tools, or its instructions, each by its digest",
    input: ByName.extend({
      tools: z
        .array(z.strictObject({ name: z.string(), digest: Digest }))
        .max(LIMITS.upstreamTools)
        .default([]),
      instructions: Digest.optional(),
    }),
    output: Offer,
    idempotent: true,
  }),
  listUpstreams: route('GET', '/v1/upstreams', {
    who: ['owner'],
    roles: EVERY_ROLE,
    event: 'upstream.list',
    summary: 'List MCP servers',
    input: PageQuery,
    output: pageOf(Upstream),
  }),
};
