import type { ComponentChildren, VNode } from 'preact';
import type { Client, ItemOf, Key, ListName, Made } from '../../client/index.ts';
import { actionsOf } from '../model/grants.ts';
import { href } from '../state/address.ts';
import { everything, liveSessions } from '../state/lists.ts';
import { useLive } from '../state/live.ts';
import { Some } from '../ui/figures.tsx';
import { AgentLink, Foreign, pairText, ShortId } from '../ui/text.tsx';

export function keyName({ agent, role, label, connection }: Key): string {
  if (connection) return `Connection as ${agent ?? ''}: ${connection.client}`;
  return (agent ? `Key of ${agent}` : `Key with the role ${role ?? ''}`) + (label ? `: ${label}` : '');
}

const grantName = ({ subject, name, capabilities }: ItemOf<'listGrants'>): string =>
  `To ${subject}: ${name ?? capabilities.map((each) => `${actionsOf(each)} on ${each.resource}`).join('; ')}`;

/** What the ids in the lists are called. */
async function readNames(api: Client, made: Made): Promise<Map<string, string>> {
  const ifAny = async <Name extends ListName>(
    ids: string[],
    ...list: Parameters<typeof everything<Name>>
  ): Promise<ItemOf<Name>[]> => (ids.length > 0 ? everything(...list) : []);
  const [keys, grants, webhooks, sessions] = await Promise.all([
    ifAny(made.keys, api, 'listKeys'),
    ifAny(made.grants, api, 'listGrants', { status: 'active' }),
    ifAny(made.webhooks, api, 'listWebhooks'),
    made.sessions.length > 0 ? liveSessions(api) : [],
  ]);
  return new Map([
    ...keys.map((key) => [key.id, keyName(key)] as const),
    ...grants.map((grant) => [grant.id, grantName(grant)] as const),
    ...webhooks.map(({ id, name, url }) => [id, name ? `${name}: ${url}` : url] as const),
    ...sessions.map((session) => [session.id, pairText(session)] as const),
  ]);
}

export function MadeLists({ made }: { made: Made }): VNode {
  const { keys, liveKeys, agents, grants, sessions, upstreams, webhooks, partial } = made;
  // The lists matter more than their names, so they do not wait for them.
  const { data: names } = useLive((api) => readNames(api, made), [keys, grants, sessions, webhooks], 'once');
  const named =
    (to: (id: string) => string) =>
    (id: string): ComponentChildren => (
      <a href={to(id)}>{names?.has(id) ? <Foreign text={names.get(id)} /> : <ShortId id={id} />}</a>
    );
  const within = (section: string): ReturnType<typeof named> => named((id) => href(`${section}/${id}`));
  const live = new Set(liveKeys);
  const isEmpty = [liveKeys, agents, grants, sessions, upstreams, webhooks].every((ids) => ids.length === 0);
  return (
    <>
      {partial ? (
        <p class="notice urgent">
          This is partial, and there may be more. The audit log has all that the key did.
        </p>
      ) : (
        isEmpty && <p>Nothing that was made with it still stands.</p>
      )}
      <Some title="Keys made with it, which still work" of={liveKeys} show={within('keys')} />
      <Some title="Agents made with it, which still stand" of={agents} show={(id) => <AgentLink id={id} />} />
      <Some
        title="Grants issued with it, which still stand"
        of={grants}
        show={named((id) => href('grants', { find: id }))}
      />
      <Some title="Sessions opened with it, which still stand" of={sessions} show={within('sessions')} />
      <Some
        title="Upstreams set with it, which still stand"
        of={upstreams}
        show={(name) => <a href={href(`tools/${name}`)}>{name}</a>}
      />
      <Some title="Webhooks set with it, which still stand" of={webhooks} show={within('webhooks')} />
      <Some
        title="Keys made with it, which are revoked or have expired"
        of={keys.filter((id) => !live.has(id))}
        show={within('keys')}
      />
    </>
  );
}
