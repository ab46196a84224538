// What the log says of one run.
import type { AuditEvent } from '../../src/contract/audit.ts';
import { LIMITS } from '../../src/contract/limits.ts';
import type { RunInFull } from '../../src/contract/runs.ts';
import { agentOfId } from '../../src/crypto/ids.ts';
import type { RunStory } from './protocol.ts';
import { listEvents, type Log } from './search.ts';

type Member = RunInFull['agents'][number];
type Touch = 'read' | 'wrote' | 'called';

const TOUCHES = new Map<string, Touch>([
  ['file.read', 'read'],
  ['file.search', 'read'],
  ['file.write', 'wrote'],
  ['tool.call', 'called'],
  ['resource.read', 'called'],
  ['prompt.get', 'called'],
]);

/** An agent that only acknowledges a message of the run has not joined it. */
const TAKES_PART = [
  'run.begin',
  'turn.open',
  'message.send',
  'message.reply',
  'agent.create',
  'grant.create',
  ...TOUCHES.keys(),
];

function edgeOf({
  type,
  agent,
  resource,
  details,
}: AuditEvent): [string, string, RunInFull['edges'][number]['kind']] | undefined {
  const parent = typeof details.parentId === 'string' && agentOfId('turn', details.parentId);
  if (!agent) return undefined;
  if (type === 'message.send' && resource) return [agent, resource.split('/').slice(1).join('.'), 'message'];
  if (type === 'agent.create') return [agent, String(details.subject), 'spawn'];
  return type === 'turn.open' && parent ? [parent, agent, 'child'] : undefined;
}

function touchedBy({ type, resource, details }: AuditEvent): string[] {
  if (type === 'file.search') return Array.isArray(details.paths) ? details.paths.map(String) : [];
  return resource ? [type.startsWith('file.') ? resource.slice('files/'.length) : resource] : [];
}

export function storyOf(log: Log | undefined, traceId: string): RunStory {
  const events: AuditEvent[] = [];
  let after: string | null | undefined = log && '0';
  for (let asked = 0; log && after && asked < LIMITS.runEvents; asked += LIMITS.page.most) {
    const page = listEvents(log, {
      traceId,
      outcome: 'allowed',
      after,
      limit: LIMITS.page.most,
      order: 'asc',
    });
    events.push(...page.items.filter(({ type }) => TAKES_PART.includes(type)));
    after = page.next;
  }
  // Objects ship their events at different times.
  events.sort((a, b) => Date.parse(a.at) - Date.parse(b.at));

  const members = new Map<string, Member>();
  const memberOf = (id: string): Member =>
    members.get(id) ?? (members.set(id, { id, turns: 0, read: [], wrote: [], called: [] }), memberOf(id));
  const edges = new Map<string, RunInFull['edges'][number]>();
  for (const event of events) {
    const [member, touch, edge] = [memberOf(event.agent ?? ''), TOUCHES.get(event.type), edgeOf(event)];
    if (event.type === 'turn.open') member.turns++;
    if (touch) member[touch].push(...touchedBy(event));
    if (!edge) continue;
    const [from, to, kind] = edge;
    if (kind === 'spawn') memberOf(to);
    edges.set(edge.join(' '), { from, to, kind, count: (edges.get(edge.join(' '))?.count ?? 0) + 1 });
  }

  const touchedByAny = (some: Member[]): Record<Touch, string[]> => {
    const distinct = (touch: Touch): string[] => [...new Set(some.flatMap((member) => member[touch]))].sort();
    return { read: distinct('read'), wrote: distinct('wrote'), called: distinct('called') };
  };
  const all = [...members.values()];
  const purpose = events.find(({ type }) => type === 'run.begin')?.details.purpose;
  return {
    purpose: typeof purpose === 'string' ? purpose : null,
    startedAt: events[0]?.at ?? null,
    agents: all.map((member) => ({ ...member, ...touchedByAny([member]) })),
    edges: [...edges.values()],
    ...touchedByAny(all),
    partial: Boolean(after),
  };
}
