import { mintId } from './ids.ts';
import { keysFor, type SigningSecrets } from './secrets.ts';
import { isSameSecret, tagOf } from './tags.ts';

const PREFIX = 'lh_round';

const tagged = (body: string, key: Uint8Array): string => `${body}.${tagOf(body, key)}`;

/** The `requestState` that an agent is given. It only names a stored round: the upstream's own state stays here. */
export const mintRoundState = (secrets: SigningSecrets): string =>
  tagged(mintId(PREFIX), keysFor(secrets, 'handle')[0]);

/** Whether this passes itself off as a state of ours, and is not one. MCP makes that a protocol error. */
export const isAlteredState = (secrets: SigningSecrets, state: string): boolean =>
  state.startsWith(PREFIX) &&
  !keysFor(secrets, 'handle').some((key) => isSameSecret(state, tagged(state.split('.', 1)[0] ?? '', key)));
