import {
  type Client,
  type Input,
  type ItemOf,
  LIMITS,
  type ListName,
  type Session,
} from '../../client/index.ts';

const limit = LIMITS.page.most;

export async function everything<Name extends ListName>(
  api: Client,
  name: Name,
  filter?: Input<Name>,
): Promise<ItemOf<Name>[]> {
  const items: ItemOf<Name>[] = [];
  for await (const item of api.paginate<ListName>(name, { ...filter, limit }))
    items.push(item as ItemOf<Name>);
  return items;
}

type SessionFilter = Pick<
  Input<'listSessions'>,
  'agent' | 'family' | 'from' | 'to' | 'collaborationId' | 'endedBy'
>;

const distinct = (sessions: Session[]): Session[] => [
  ...new Map(sessions.map((session) => [session.id, session])).values(),
];

export async function liveSessions(api: Client, filter: SessionFilter = {}): Promise<Session[]> {
  // In this order, a session that becomes active between the two reads is not missed.
  const pending = await everything(api, 'listSessions', { ...filter, status: 'pending' });
  return distinct([...pending, ...(await everything(api, 'listSessions', { ...filter, status: 'active' }))]);
}

export interface Sessions {
  items: Session[];
  /** Set if older ended sessions were left unread. */
  isPartial: boolean;
}

/** Every live session, and the ended ones among the newest page: those pile up without limit. */
export async function recentSessions(api: Client, filter: SessionFilter = {}): Promise<Sessions> {
  const { items, next } = await api.listSessions({ ...filter, order: 'desc', limit });
  if (next === null) return { items, isPartial: false };
  return { items: distinct([...items, ...(await liveSessions(api, filter))]), isPartial: true };
}
