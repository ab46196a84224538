// What an owner is shown of an upstream, and accepts of it.
import type { PinInFull, Pinnable, StoredUpstream } from '../../../durable-objects/authority/protocol.ts';
import { parseJson } from '../../contract/json.ts';
import type { Operations } from '../../contract/operations.ts';
import { asFailure, type Failure, type Refusal, refuse } from '../../contract/refusals.ts';
import type { Offer, OfferedTool, PinState } from '../../contract/upstreams.ts';
import { causeOf, diagnose } from '../../upstream/failures.ts';
import type { JsonObject } from '../../upstream/json.ts';
import { about, by, type Call, type Handlers } from '../call.ts';
import { lastGate } from '../last-gate.ts';
import { type Catalog, fetchCatalog } from './catalog.ts';
import { requireUpstream } from './find-upstream.ts';
import { pinnablesOf } from './pins.ts';

interface Inspected {
  upstream: StoredUpstream;
  catalog: Catalog | Failure;
}

async function inspect(call: Call<'owner'>, name: string): Promise<Inspected> {
  const upstream = await requireUpstream(call, name);
  const catalog = await fetchCatalog(call, upstream).catch((thrown: unknown) => {
    if (!causeOf(asFailure(thrown).error)) throw thrown;
    return asFailure(thrown);
  });
  await lastGate(call);
  return { upstream, catalog };
}

/** All that an owner may accept. That takes in what only some agent has been offered, as on its own session. */
async function candidatesOf(
  { objects }: Call,
  upstream: StoredUpstream,
  catalog: Catalog,
): Promise<(Pinnable & { pin?: PinInFull })[]> {
  const pins = new Map(
    (upstream.pin ? await objects.authority.listPinsInFull(upstream.name) : []).map((pin) => [pin.name, pin]),
  );
  const withheld = [...pins.values()].flatMap(({ name, withheld: digest, withheldJson: json }) =>
    // One that was too long to keep cannot be reviewed, so it cannot be accepted.
    digest && json && json !== '{}' ? [{ name, digest, json }] : [],
  );
  const byName = new Map([...withheld, ...pinnablesOf(catalog)].map((each) => [each.name, each]));
  return [...byName.values()]
    .map((each) => ({ ...each, pin: pins.get(each.name) }))
    .sort((a, b) => (a.name < b.name ? -1 : 1));
}

async function offerOf(call: Call, { upstream, catalog }: Inspected): Promise<Offer> {
  const offer: Offer = { status: 'ok', problem: null, items: [], skipped: [], instructions: null };
  if ('error' in catalog) return { ...offer, ...diagnose(catalog.error) };
  for (const { name, digest, json, pin } of await candidatesOf(call, upstream, catalog)) {
    const { accepted: was, acceptedJson } = pin ?? {};
    const state: PinState = !upstream.pin ? 'offered' : was === digest ? 'accepted' : was ? 'changed' : 'new';
    const before =
      state === 'changed' && was ? { digest: was, shown: parseJson(acceptedJson ?? '{}') } : undefined;
    if (name === '') {
      const accepted = before && { digest: before.digest, text: String(before.shown) };
      offer.instructions = { text: String(parseJson(json)), digest, state, accepted };
      continue;
    }
    const definition = parseJson(json) as JsonObject;
    const { description = null, annotations = null } = definition as Partial<OfferedTool>;
    const accepted = before && { digest: before.digest, definition: before.shown as JsonObject };
    offer.items.push({ name, description, annotations, definition, digest, state, accepted });
  }
  return { ...offer, skipped: catalog.skipped };
}

/** For what cannot be done without the upstream's list. */
export const refuseUnlisted = (error: Refusal): never =>
  refuse({ ...error, message: diagnose(error).problem });

export const offerHandlers: Handlers<Pick<Operations, 'listUpstreamTools' | 'acceptUpstreamTools'>> = {
  listUpstreamTools: async (call, { name }) => offerOf(call, await inspect(call, name)),

  acceptUpstreamTools: (call, { name, tools, instructions }) =>
    about(call, { resource: `tools/${name}` }, async (call) => {
      const { upstream, catalog } = await inspect(call, name);
      if ('error' in catalog) return refuseUnlisted(catalog.error);
      const current = new Map(
        (await candidatesOf(call, upstream, catalog)).map(({ pin: _pin, ...each }) => [each.name, each]),
      );
      const accepted = [...tools, ...(instructions ? [{ name: '', digest: instructions }] : [])].map(
        (wanted) => {
          const found = current.get(wanted.name);
          // guard: only-the-current-digest-is-accepted
          if (found?.digest === wanted.digest) return found;
          const what = wanted.name ? `the tool ${JSON.stringify(wanted.name)}` : 'its instructions';
          return refuse(
            'conflict',
            `What ${name} now offers as ${what} is not what was reviewed. Nothing was accepted: review it again.`,
          );
        },
      );
      await call.objects.authority.accept(name, accepted, by(call));
      return offerOf(call, { upstream, catalog });
    }),
};
