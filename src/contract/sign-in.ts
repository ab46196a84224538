import * as z from 'zod';
import { AgentId, line } from './fields.ts';
import { Connection } from './keys.ts';
import { LIMITS } from './limits.ts';
import { route } from './operation.ts';
import { OWNERS } from './roles.ts';

const SignInUrl = line(LIMITS.signIn.urlChars).describe(
  'The address of the consent page that the client opened, with its query.',
);

const Asker = Connection.omit({ endedBy: true });

export const signInOperations = {
  reviewSignIn: route('POST', '/v1/sign-ins/review', {
    who: ['owner'],
    roles: OWNERS,
    event: 'connection.review',
    summary: 'Show which MCP client is asking to sign in',
    input: z.strictObject({ url: SignInUrl }),
    output: Asker.extend({
      publisher: z.string().nullable().describe("The host that serves the client's metadata document."),
      denyUrl: z.string().describe('Sending the browser here tells the client no.'),
    }),
    idempotent: true,
  }),
  allowSignIn: route('POST', '/v1/sign-ins/allow', {
    who: ['owner', 'key'],
    roles: OWNERS,
    event: 'connection.allow',
    summary: 'Let an MCP client that is signing in act as an agent',
    input: z.strictObject({
      url: SignInUrl,
      agent: AgentId.optional().describe('An owner must name the agent that the client will act as.'),
    }),
    output: Asker.extend({
      agent: z.string(),
      redirectUrl: z.string().describe('Send the browser here within a minute. It holds the code.'),
    }),
    idempotent: true,
  }),
};
