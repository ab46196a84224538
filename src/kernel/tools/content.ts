// Resources, prompts and completions.
import type { StoredUpstream } from '../../../durable-objects/authority/protocol.ts';
import { outgoingText } from '../../authority/flow-text.ts';
import type { MayRetry, Relayed } from '../../contract/mcp.ts';
import type { Operations } from '../../contract/operations.ts';
import { refuse } from '../../contract/refusals.ts';
import { UpstreamName } from '../../contract/upstreams.ts';
import {
  type Answer,
  readCompletionAnswer,
  readPromptAnswer,
  readResourceAnswer,
} from '../../upstream/answers.ts';
import type { Connection } from '../../upstream/connection.ts';
import { type JsonObject, pick } from '../../upstream/json.ts';
import type { RpcAnswer } from '../../upstream/rpc.ts';
import type { Call, Handlers } from '../call.ts';
import { catalogFor } from './catalog.ts';
import { promptsOf, resourcesOf } from './lists.ts';
import { isNamed, targetOf } from './named.ts';
import type { Method } from './receipts.ts';
import { type Relay, relay } from './relay.ts';

type Read = (connection: Connection, answer: RpcAnswer) => Answer;

/** What differs between a request about a resource and one about a prompt. */
interface Subject extends Pick<Relay, 'judgedAs' | 'target' | 'names'> {
  /** What the agent wrote, without what this upstream has itself handed out in its lists. */
  ownPart: (upstream: StoredUpstream, name: string, written: unknown) => Promise<Uint8Array>;
}

const noSuchUpstream = (): never => refuse('not_found', 'There is no such upstream.');

function resourceSubject(call: Call<'turn'>, only: string | undefined, uri: string): Subject {
  return {
    judgedAs: 'resources/read',
    target() {
      const upstream = UpstreamName.safeParse(only).data ?? noSuchUpstream();
      return { upstream, tool: uri, resource: `resources/${upstream}` };
    },
    names: ({ upstream, tool }) => upstream === only && tool === uri,
    async ownPart(upstream, _name, written) {
      const { resources = [], resourceTemplates = [] } = await resourcesOf(call, upstream);
      const templates = resourceTemplates.map(({ uriTemplate }) => uriTemplate);
      const starts = [
        ...resources.map((each) => each.uri),
        ...templates,
        ...templates.map((each) => each.split('{', 1)[0] ?? ''),
      ];
      const issued = starts.reduce(
        (most, start) => (uri.startsWith(start) ? Math.max(most, start.length) : most),
        0,
      );
      const variables = templates.flatMap((each) => each.match(/(?<=[{,+#./;?&])\w+(?=[*:,}])/g) ?? []);
      return outgoingText([uri.slice(issued), written], new Set(variables));
    },
  };
}

function promptSubject(call: Call<'turn'>, named: { upstream?: string; name: string }): Subject {
  return {
    judgedAs: 'prompts/get',
    target: () =>
      targetOf(call, 'prompts', named, async (upstream, isWanted) =>
        (await promptsOf(call, upstream)).find(isWanted),
      ),
    names: (round) => isNamed(named, round),
    async ownPart(upstream, name, written) {
      const prompt = (await promptsOf(call, upstream)).find((each) => each.name === name);
      return outgoingText(written, new Set(prompt?.arguments?.map((each) => each.name)));
    },
  };
}

interface Asked {
  method: Method;
  read: Read;
  uri?: string;
  /** What the agent wrote, but for a name or a URI. */
  written: JsonObject;
  /** The params that name the subject. */
  naming: (name: string) => JsonObject;
}

function relayAbout(
  call: Call<'turn'>,
  request: MayRetry,
  { ownPart, ...subject }: Subject,
  asked: Asked,
): Promise<Relayed> {
  const { method, read, uri, written, naming } = asked;
  const values = Object.values(written);
  return relay(call, request, {
    ...subject,
    method,
    sent: uri === undefined ? written : { uri, ...written },
    repeated: written,
    async prepare(registered, name) {
      const upstream = registered ?? noSuchUpstream();
      const { info, hasWaited } = await catalogFor(call, upstream, () => true);
      return {
        isModern: info.isModern,
        hasWaited,
        outgoing: () => outgoingText([uri, values]),
        // Only an untrusted upstream's lists are remembered.
        underCeiling: upstream.trust === 'untrusted' ? () => ownPart(upstream, name, values) : undefined,
        converse: async (depart, connection, retry) =>
          read(
            connection,
            await depart((options) =>
              connection.request(method, { ...naming(name), ...written, ...retry }, options),
            ),
          ),
      };
    },
  });
}

export const contentHandlers: Handlers<Pick<Operations, 'readResource' | 'getPrompt' | 'complete'>> = {
  readResource: (call, { uri, ...request }) =>
    relayAbout(call, request, resourceSubject(call, request.upstream, uri), {
      method: 'resources/read',
      read: readResourceAnswer,
      uri,
      written: {},
      naming: () => ({ uri }),
    }),

  getPrompt: (call, request) =>
    relayAbout(call, request, promptSubject(call, request), {
      method: 'prompts/get',
      read: readPromptAnswer,
      written: pick(request, 'arguments'),
      naming: (name) => ({ name }),
    }),

  complete(call, { upstream, ref, ...written }) {
    const [method, read] = ['completion/complete', readCompletionAnswer] as const;
    return ref.type === 'ref/prompt'
      ? relayAbout(call, {}, promptSubject(call, { upstream, name: ref.name }), {
          method,
          read,
          written,
          naming: (name) => ({ ref: { ...ref, name } }),
        })
      : relayAbout(call, {}, resourceSubject(call, upstream, ref.uri), {
          method,
          read,
          written,
          uri: ref.uri,
          naming: () => ({ ref }),
        });
  },
};
