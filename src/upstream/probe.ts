// Finds which revision a server speaks. A 2025 server turns `server/discover` away, each in a manner of its own, and
// some of those look just like a 2026 server having a bad moment.
import { asFailure, type Refusal, refuse } from '../contract/refusals.ts';
import type { Connection, UpstreamSession } from './connection.ts';
import { causeOf, fail } from './failures.ts';
import type { JsonObject } from './json.ts';
import { MODERN_VERSION } from './requests.ts';
import { INTERNAL_ERROR } from './rpc.ts';
import { type ServerInfo, serverInfoOf } from './server-info.ts';
import { waitAtMost, withDeadline } from './waiting.ts';

export interface Probed {
  info: ServerInfo;
  session?: UpstreamSession;
}

type Discovery = ServerInfo | 'turned_away' | 'unclear';

/** How long silence is borne before the handshake is tried, and again after it. */
const PATIENCE_MS = 1000;

/** Leaves the connection ready for requests. The caller owns the session, if there is one. */
export async function probe(connection: Connection, capabilities: JsonObject): Promise<Probed> {
  const finished = new AbortController();
  const ask = (): Promise<Discovery> => discover(connection.fork(finished.signal), capabilities);
  connection.session = undefined;
  try {
    const asking = ask();
    const early = await waitAtMost(PATIENCE_MS, asking);
    if (typeof early === 'object') return { info: early };
    const old = await connection.initialize(capabilities).catch((thrown: unknown) => asFailure(thrown).error);
    const isOld = 'session' in old;
    if (early !== 'turned_away') {
      // A server that has just shaken hands is well, so what it does with the question now is what it means to do.
      const again = early ? ask() : asking;
      const late = await (isOld ? waitAtMost(PATIENCE_MS, again) : again).catch(async (thrown: unknown) => {
        await forgetSession(connection);
        throw thrown;
      });
      if (typeof late === 'object') {
        await forgetSession(connection);
        return { info: late };
      }
    }
    return isOld ? old : await explain(connection, old);
  } finally {
    finished.abort();
  }
}

async function discover(connection: Connection, capabilities: JsonObject): Promise<Discovery> {
  try {
    const { result, error } = await connection.request('server/discover', {}, { capabilities });
    if (error) return error.code === INTERNAL_ERROR ? 'unclear' : 'turned_away';
    const versions = result.supportedVersions;
    return Array.isArray(versions) && versions.includes(MODERN_VERSION)
      ? serverInfoOf(result, true)
      : 'turned_away';
  } catch (thrown) {
    const { error } = asFailure(thrown);
    const [cause, { status }] = [causeOf(error), error.details];
    if (cause === 'rejected' || cause === 'wrong_path' || status === 501) return 'turned_away';
    if (cause === 'unanswered' || cause === 'web_page' || status === 500) return 'unclear';
    // Nothing has run, whatever became of the question.
    error.details.notRun = true;
    throw thrown;
  }
}

async function forgetSession(connection: Connection): Promise<void> {
  await connection.endSession().catch(asFailure);
  connection.session = undefined;
}

/** A server with only the old transport refuses a POST just as a wrong path does. */
async function explain(connection: Connection, error: Refusal): Promise<never> {
  const isOld =
    causeOf(error) === 'wrong_path' &&
    (await withDeadline(PATIENCE_MS, (signal) => connection.fork(signal).hasOldTransport()));
  return isOld ? fail(connection.name, 'old_transport', { notRun: true }) : refuse(error);
}
