import { LIMITS } from '../contract/limits.ts';
import { asFailure, type Refusal, Refused } from '../contract/refusals.ts';
import { causeOf, fail, mayHaveRun } from './failures.ts';
import type { Bookmark } from './frames.ts';
import { routingHeaders } from './headers.ts';
import { isTooDeep, type JsonObject } from './json.ts';
import { Listener, type Listeners } from './listener.ts';
import { envelopeOf, HANDSHAKE_VERSIONS, IDENTITY, MODERN_VERSION } from './requests.ts';
import { answerIn, errorOf, type RpcAnswer, type RpcId, TRANSPORT_ERRORS } from './rpc.ts';
import { type ServerInfo, serverInfoOf } from './server-info.ts';
import { sleep } from './waiting.ts';
import { discard, type HeaderValues, turnedAway, Wire, type WireSettings } from './wire.ts';

/** What a 2025 handshake settled. The id is null for a server that keeps no sessions. */
export interface UpstreamSession {
  id: string | null;
  version: string;
}

export interface RequestOptions extends Listeners {
  /** Also the progress token. Conversations share a session, so it must be unique across them. */
  id?: RpcId;
  capabilities?: JsonObject;
  headers?: HeaderValues;
}

/** A server may put a JSON-RPC error under one of these. */
const ERROR_STATUSES = [400, 404, 422, 500];
const SESSION_STATUSES = [400, 404];
const ENDED_STATUSES = [400, 404, 405];
const RESUME_MS = { default: 500, least: 50, most: 60_000 };
const HEADER_SAFE = /^[\x20-\x7e]+$/;

const isHandle = (text: string): boolean =>
  text.length <= LIMITS.upstreamHandleChars.session && HEADER_SAFE.test(text);

function headersOf(session: UpstreamSession | undefined): HeaderValues {
  const version = { 'mcp-protocol-version': session?.version ?? MODERN_VERSION };
  return session?.id ? { ...version, 'mcp-session-id': session.id } : version;
}

/**
 * One conversation with an upstream, over Streamable HTTP. The SDK's client would decide for itself what to declare,
 * what to retry and which answers to accept, and it rounds large integers.
 */
export class Connection {
  readonly name: string;
  /** Undefined while it speaks 2026-07-28. */
  session: UpstreamSession | undefined;
  readonly #settings: WireSettings;
  readonly #wire: Wire;

  constructor(settings: WireSettings, session?: UpstreamSession) {
    this.name = settings.name;
    this.session = session;
    this.#settings = settings;
    this.#wire = new Wire(settings);
  }

  /** Another connection within the same limits, which has no session and also ends with this signal. */
  fork(signal: AbortSignal): Connection {
    return new Connection({ ...this.#settings, signal: AbortSignal.any([this.#settings.signal, signal]) });
  }

  /** The handshake of the 2025 revisions. It opens a new session, in place of any that the connection had. */
  async initialize(capabilities: JsonObject): Promise<{ session: UpstreamSession; info: ServerInfo }> {
    try {
      return await this.#shakeHands(capabilities);
    } catch (thrown) {
      // Whatever the session was wanted for has not been sent.
      if (thrown instanceof Refused) thrown.failure.error.details.notRun = true;
      throw thrown;
    }
  }

  async request(method: string, fields: JsonObject, options: RequestOptions = {}): Promise<RpcAnswer> {
    const { session } = this;
    const { id = crypto.randomUUID(), capabilities = {} } = options;
    const _meta = {
      ...(!session && envelopeOf(capabilities)),
      ...(options.onProgress && { progressToken: id }),
    };
    const params = { ...fields, _meta: Object.keys(_meta).length > 0 ? _meta : undefined };
    const headers = {
      ...options.headers,
      ...headersOf(session),
      ...(!session && routingHeaders(method, fields)),
    };
    const response = await this.#wire.send('POST', headers, { id, method, params }, true);
    const answer = await this.#answer(response, id, session, options);
    // A list is checked entry by entry, so that one of them does not cost the others.
    return isTooDeep(method.endsWith('/list') ? answer.error : answer) ? fail(this.name, 'too_deep') : answer;
  }

  notify(method: string, params?: JsonObject): Promise<void> {
    return this.#tell({ method, params }, this.session ? {} : routingHeaders(method, {}));
  }

  /** Answers a request that the server made on this session, in this conversation or another. */
  respond(id: RpcId, reply: RpcAnswer): Promise<void> {
    return this.#tell({ id, ...reply });
  }

  /** A session that the server does not know, or does not let clients end, counts as ended. */
  async endSession(): Promise<void> {
    if (!this.session?.id) return;
    const response = await this.#wire.send('DELETE', headersOf(this.session));
    if (!response.ok && !ENDED_STATUSES.includes(response.status)) this.#wire.reject(response);
    discard(response);
  }

  /** The transport before Streamable HTTP answers a GET with an event that names a second URL. */
  async hasOldTransport(): Promise<boolean> {
    try {
      for await (const _ of this.#wire.read(await this.#wire.send('GET', {}))) break;
      return false;
    } catch (thrown) {
      return causeOf(asFailure(thrown).error) === 'old_transport';
    }
  }

  async #shakeHands(capabilities: JsonObject): Promise<{ session: UpstreamSession; info: ServerInfo }> {
    const id = crypto.randomUUID();
    const params = { protocolVersion: HANDSHAKE_VERSIONS[0], capabilities, clientInfo: IDENTITY };
    const response = await this.#wire.send('POST', {}, { id, method: 'initialize', params });
    const { result, error } = await this.#answer(response, id, undefined, {});
    if (error) return fail(this.name, 'rejected', { rpcCode: error.code });
    const sessionId = response.headers.get('mcp-session-id') || null;
    if (sessionId !== null && !isHandle(sessionId)) fail(this.name, 'malformed');
    const version = HANDSHAKE_VERSIONS.find((each) => each === result.protocolVersion);
    const session = { id: sessionId, version: version ?? fail(this.name, 'version') };
    this.session = session;
    await this.notify('notifications/initialized').catch(async (thrown: unknown) => {
      // Nobody will be given this session, so nobody else could end it.
      await this.endSession().catch(asFailure);
      throw thrown;
    });
    return { session, info: serverInfoOf(result, false) };
  }

  async #tell(message: JsonObject, headers: HeaderValues = {}): Promise<void> {
    const response = await this.#wire.send('POST', { ...headers, ...headersOf(this.session) }, message);
    if (!response.ok) this.#wire.reject(response, { notRun: turnedAway(response) });
    discard(response);
  }

  async #answer(
    first: Response,
    id: RpcId,
    session: UpstreamSession | undefined,
    listeners: Listeners,
  ): Promise<RpcAnswer> {
    if (!first.ok) return this.#errorUnder(first, id, session);
    const listener = new Listener(this, id, listeners);
    const bookmark: Bookmark = {};
    const canResume = (): boolean => session !== undefined && isHandle(bookmark.eventId ?? '');
    let rpcCode: number | undefined;
    let response = first;
    for (let resumed = 0; response.ok; resumed++) {
      const messages = this.#wire.read(response, bookmark);
      for await (const message of forgivingLoss(messages, canResume)) {
        const answer = answerIn(message, id);
        if (answer) return answer;
        // An error under no id, or a made-up one, is the answer only if no other follows.
        if (message.error) rpcCode = errorOf(message.error).code;
        else await this.#wire.during(listener.hear(message));
      }
      if (!canResume() || resumed === LIMITS.upstreamStream.resumptions) break;
      response = await this.#resume(session, bookmark);
    }
    // A refused resumption says nothing of whether the request ran, so its status is not reported.
    discard(response);
    return rpcCode === undefined ? fail(this.name, 'unanswered') : fail(this.name, 'rejected', { rpcCode });
  }

  async #resume(
    session: UpstreamSession | undefined,
    { eventId = '', retryMs = RESUME_MS.default }: Bookmark,
  ): Promise<Response> {
    const ms = Math.min(Math.max(retryMs, RESUME_MS.least), RESUME_MS.most);
    await this.#wire.during(sleep(ms, this.#settings.signal));
    return this.#wire.send('GET', { ...headersOf(session), 'last-event-id': eventId });
  }

  /** The server's own error for this request, if that is what the status stands for. */
  async #errorUnder(response: Response, id: RpcId, session: UpstreamSession | undefined): Promise<RpcAnswer> {
    const { status } = response;
    const notRun = turnedAway(response);
    const mayBeAboutSession = Boolean(session?.id) && SESSION_STATUSES.includes(status);
    if (mayBeAboutSession || !ERROR_STATUSES.includes(status)) return this.#wire.reject(response, { notRun });
    const messages = this.#wire.read(response);
    const first = await messages.next().catch((thrown: unknown) => void asFailure(thrown));
    await messages.return(undefined);
    const error = first?.done === false ? answerIn(first.value, id)?.error : undefined;
    if (error && !TRANSPORT_ERRORS.includes(error.code)) return { error };
    return this.#wire.reject(response, { notRun, ...(error && { rpcCode: error.code }) });
  }
}

/** Takes a dropped connection for the end of the stream, if that can be resumed. */
async function* forgivingLoss(
  messages: AsyncGenerator<JsonObject>,
  canResume: () => boolean,
): AsyncGenerator<JsonObject> {
  try {
    yield* messages;
  } catch (thrown) {
    if (causeOf(asFailure(thrown).error) !== 'connection' || !canResume()) throw thrown;
  }
}

export const isTurnedAway = (error: Refusal): boolean =>
  !mayHaveRun(error) && SESSION_STATUSES.includes(Number(error.details.status));

/**
 * Whether a request failed, without running, because the server no longer has the connection's session. MCP says so
 * with a 404. Many servers use a 400, which may as well be about the request, so a ping settles it.
 */
export async function isSessionGone(connection: Connection, error: Refusal): Promise<boolean> {
  if (!connection.session?.id || !isTurnedAway(error)) return false;
  if (error.details.status === 404) return true;
  return connection.request('ping', {}).then(
    () => false,
    (thrown: unknown) => isTurnedAway(asFailure(thrown).error),
  );
}
