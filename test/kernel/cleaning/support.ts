import { runInDurableObject } from 'cloudflare:test';
import { vi } from 'vitest';
import { ring, stubOf } from '../../support/faults.ts';
import { as, can, env, sendTo, turnOf, type Workspace } from '../../support/world.ts';
import { pass, SECOND } from '../../transport/support.ts';

export const admin = () => as(env.ADMIN_KEY!);
export const authorityStub = (w: Workspace) => stubOf(env.AUTHORITY, w.id);
export const agentStub = (w: Workspace, id: string) => stubOf(env.AGENT, w.id, id);

/** The objects of a workspace, with those of these agents and sessions. */
export const objectsOf = (w: Workspace, agents: string[], sessions: string[] = []) => [
  ...sessions.map((id) => stubOf(env.SESSION, w.id, id)),
  ...agents.flatMap((id) => [agentStub(w, id), stubOf(env.INBOX, w.id, id)]),
  ...[env.DIRECTORY, env.AUTHORITY, env.FILES, env.LEDGER].map((namespace) => stubOf(namespace, w.id)),
];

/** Lets what is under way finish, and then lets time pass. */
export async function age(ms: number, stubs: DurableObjectStub[]) {
  for (const step of [2 * SECOND, 2 * SECOND, ms, 5 * SECOND]) await pass(step, ...stubs);
}

/** Lets time pass for one object alone. */
export async function ringLater(ms: number, stub: DurableObjectStub) {
  vi.mocked(Date.now).mockReturnValue(Date.now() + ms);
  await ring(stub);
}

/** Whether it holds nothing at all, not even the mark of its deletion. */
export const isEmpty = (stub: DurableObjectStub) =>
  runInDurableObject(stub, async (_, { storage }) => {
    const tables = storage.sql.exec("SELECT name FROM sqlite_master WHERE name != '_cf_METADATA'").toArray();
    return tables.length === 0 && (await storage.getAlarm()) === null;
  });

/** An agent that may spawn and delegate, and a way to have it, or another, spawn one that may message bob. */
export async function spawner(w: Workspace, id = 'boss') {
  const boss = await w.agent(id, can('agents', 'spawn'));
  const capabilities = [sendTo('bob'), can('agents', 'spawn')];
  const { id: rootId } = await w.grant(id, capabilities, { delegationDepth: 3 });
  async function spawn(name: string, by: { agent: typeof boss; parentId: string } | undefined = undefined) {
    const { agent, parentId } = by ?? { agent: boss, parentId: rootId };
    const turn = await turnOf(agent);
    const grants = [{ parentId, capabilities, constraints: { delegationDepth: by ? 0 : 1 } }];
    const made = await turn.createAgent({ id: name, grants });
    const child = Object.assign(as(made.key), {
      id: made.id,
      keyId: made.keyId,
      grantId: made.grants[0]!.id,
    });
    return Object.assign(child, { runId: turn.traceId });
  }
  return Object.assign(boss, { rootId, spawn });
}
