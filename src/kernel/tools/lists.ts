// What a turn is shown of upstreams: their tools, prompts, resources and instructions. None of it is charged.
import type { Prompt, Resource, ResourceTemplateType } from '@modelcontextprotocol/server';
import type { StoredUpstream } from '../../../durable-objects/authority/protocol.ts';
import { covers, reachesUpstream } from '../../authority/capabilities.ts';
import { type Capability, isOfUpstream, type UpstreamTree, resourceOf } from '../../contract/capabilities.ts';
import { millis } from '../../contract/fields.ts';
import { LIMITS } from '../../contract/limits.ts';
import type { Lists } from '../../contract/mcp.ts';
import type { Operations } from '../../contract/operations.ts';
import { asFailure } from '../../contract/refusals.ts';
import { causeOf, diagnose } from '../../upstream/failures.ts';
import { listPrompts, listResources, listResourceTemplates } from '../../upstream/lists.ts';
import type { Call, Handlers } from '../call.ts';
import { live, orUnresolved } from '../failures.ts';
import { remember } from '../flow.ts';
import { lastGate } from '../last-gate.ts';
import { reachOf } from '../reach.ts';
import { undeniedTools } from './callable.ts';
import { type Catalog, fetchCatalog, note, readList, storedCatalog } from './catalog.ts';
import { gather, type Source } from './gather.ts';
import { acceptedOf } from './pins.ts';

/** A client that connects lists the tools next, so a greeting need not be fresher than this. */
const GREETING_MS = 60_000;

interface Resources {
  resources?: Resource[];
  resourceTemplates?: ResourceTemplateType[];
}

/** Only the list of tools says whether a server is sound, so any other speaks just of whether it can be reached. */
async function otherList<List>(
  call: Call<'turn'>,
  upstream: StoredUpstream,
  seconds: number,
  read: Parameters<typeof readList<List>>[3],
): Promise<List> {
  const { list } = await readList(call, upstream, seconds, read).catch(async (thrown: unknown) => {
    const { error } = asFailure(thrown);
    const diagnosis = diagnose(error);
    if (causeOf(error) && diagnosis.status !== 'invalid')
      await note(call, upstream, { failure: { ...diagnosis, error } });
    throw thrown;
  });
  if (upstream.failing && upstream.failing.status !== 'invalid') await note(call, upstream, {});
  return list;
}

export const promptsOf = (
  call: Call<'turn'>,
  upstream: StoredUpstream,
  seconds: number = LIMITS.upstreamSeconds.list,
): Promise<Prompt[]> =>
  otherList(call, upstream, seconds, async (connection, { offers }, capabilities) =>
    offers.prompts ? listPrompts(connection, capabilities) : [],
  );

export const resourcesOf = (
  call: Call<'turn'>,
  upstream: StoredUpstream,
  only?: keyof Resources,
): Promise<Resources> =>
  otherList(call, upstream, LIMITS.upstreamSeconds.list, async (connection, { offers }, capabilities) => ({
    ...(offers.resources &&
      only !== 'resourceTemplates' && { resources: await listResources(connection, capabilities) }),
    ...(offers.resources &&
      only !== 'resources' && { resourceTemplates: await listResourceTemplates(connection, capabilities) }),
  }));

const catalogs = (call: Call<'turn'>): Source<Catalog> => ({
  ask: (upstream, seconds) => fetchCatalog(call, upstream, seconds),
  async lastGood(upstream) {
    const stored = await storedCatalog(call, upstream);
    return stored && Date.now() - stored.atMs <= millis(LIMITS.lastListSeconds) ? stored : undefined;
  },
});

/** Gathers the lists of the upstreams within a turn's reach, in order of name, and lets out what `show` makes of each. */
async function listed<List, Shown extends object>(
  call: Call<'turn'>,
  { only, trees }: { only: string | undefined; trees?: UpstreamTree[] },
  source: Source<List>,
  show: (list: List, upstream: StoredUpstream, reach: Capability[]) => Promise<Shown> | Shown,
): Promise<Lists<Shown> & { reach: Capability[] }> {
  const reach = await reachOf(call.objects, call.caller);
  const all = reach.some(({ resource }) => isOfUpstream(resource))
    ? await orUnresolved('authority_unresolved', live(call.objects).authority.readUpstreams(only))
    : [];
  const reached = all.filter(({ name }) => reachesUpstream(reach, name, trees));
  const { lists, unavailable } = await gather(reached, only !== undefined, source);
  const shown = await Promise.all(
    lists.map(async ([upstream, list]) => [upstream, await show(list, upstream, reach)] as const),
  );
  // A description is as good a place for an injected order as a result is.
  await remember(
    call,
    shown.flatMap(([{ trust }, each]) => (trust === 'untrusted' ? (Object.values(each) as unknown[]) : [])),
  );
  // guard: list-passes-the-last-gate
  if (reached.length > 0) await lastGate(call);
  return { reach, unavailable, lists: shown.map(([{ name }, each]) => ({ ...each, upstream: name })) };
}

export const listHandlers: Handlers<
  Pick<Operations, 'greet' | 'listTools' | 'listPrompts' | 'listResources'>
> = {
  /** A client connects whatever state the upstream is in, and hears of any trouble when it lists. */
  async greet(call, { upstream: only }) {
    if (only === undefined) return {};
    const source = catalogs(call);
    const ask: typeof source.ask = async (upstream, seconds) => {
      const stored = await storedCatalog(call, upstream);
      return stored && Date.now() - stored.atMs < GREETING_MS ? stored : source.ask(upstream, seconds);
    };
    const greetings = listed(
      call,
      { only },
      { ...source, ask },
      async ({ info: { instructions, offers } }, upstream) => ({
        instructions: instructions ? (await acceptedOf(call, upstream, [instructions]))[0] : undefined,
        offers,
      }),
    );
    return greetings.then(
      ({ lists }) => lists[0] ?? {},
      (thrown: unknown) => (causeOf(asFailure(thrown).error) ? {} : Promise.reject(thrown as Error)),
    );
  },

  async listTools(call, { upstream: only }) {
    const isUndenied = await undeniedTools(call);
    const lists = await listed(
      call,
      { only, trees: ['tools'] },
      catalogs(call),
      async ({ info, tools }, upstream, reach) => {
        // guard: only-callable-tools-are-listed
        const callable = tools.filter(({ name }) =>
          covers(reach, { resource: resourceOf('tools', upstream.name, name), action: 'call' }),
        );
        // guard: denied-tools-are-not-listed
        const undenied = callable.filter((tool) => isUndenied(upstream, tool));
        return { hasTasks: info.hasTasks, tools: await acceptedOf(call, upstream, undenied) };
      },
    );
    return { ...lists, receives: call.caller.bare };
  },

  listPrompts: (call, { upstream: only }) =>
    listed(
      call,
      { only, trees: ['prompts'] },
      { ask: (...asked) => promptsOf(call, ...asked) },
      (prompts, upstream, reach) => ({
        prompts: prompts.filter(({ name }) =>
          covers(reach, { resource: resourceOf('prompts', upstream.name, name), action: 'get' }),
        ),
      }),
    ),

  async listResources(call, { upstream: only = '', only: kind }) {
    const source = { ask: (upstream: StoredUpstream) => resourcesOf(call, upstream, kind) };
    const { lists } = await listed(
      call,
      { only, trees: ['resources'] },
      source,
      (list, { name }, reach): Resources =>
        covers(reach, { resource: `resources/${name}`, action: 'read' }) ? list : {},
    );
    const { resources = [], resourceTemplates = [] } = lists[0] ?? {};
    return kind ? { [kind]: { resources, resourceTemplates }[kind] } : { resources, resourceTemplates };
  },
};
