import { readFile, rename, writeFile } from 'node:fs/promises';
import * as z from 'zod';
import { hasCode } from '../../client/errors.ts';
import type { Client } from '../../client/index.ts';
import { connect } from '../commands/connect.ts';
import { OWNER_ONLY } from './secrets.ts';

const Sample = z.object({
  workspaceId: z.string(),
  ownerKey: z.string(),
  plannerKey: z.string(),
  reviewerKey: z.string(),
  sessionId: z.string(),
});
export type Sample = z.output<typeof Sample>;

/** A workspace in which `planner` may message `reviewer`, and `reviewer` may answer. */
async function createSample(admin: Client): Promise<Sample> {
  const { id: workspaceId, ownerKey } = await admin.createWorkspace({ name: 'sample' });
  const owner = admin.as(ownerKey);
  const planner = await owner.createAgent({ id: 'planner', description: 'Hands out work' });
  const reviewer = await owner.createAgent({ id: 'reviewer', description: 'Checks it' });
  const { session } = await connect(owner, planner.id, reviewer.id);
  return { workspaceId, ownerKey, plannerKey: planner.key, reviewerKey: reviewer.key, sessionId: session.id };
}

async function readSample(file: string): Promise<Sample | undefined> {
  try {
    return Sample.parse(JSON.parse(await readFile(file, 'utf8')));
  } catch {
    return undefined;
  }
}

/** The sample with an owner key that works, which takes a new one after a revocation or a change of secret. */
async function reopen(admin: Client, sample: Sample): Promise<Sample | undefined> {
  try {
    await admin.as(sample.ownerKey).getWorkspace({});
    return sample;
  } catch (thrown) {
    if (!hasCode(thrown, 'invalid_credential')) throw thrown;
  }
  try {
    const { key } = await admin.createOwnerKey({ id: sample.workspaceId, label: 'local sign-in' });
    return { ...sample, ownerKey: key };
  } catch (thrown) {
    if (hasCode(thrown, 'not_found')) return undefined;
    throw thrown;
  }
}

/** The service keeps only hashes of keys, so the sample's are kept in `file`, beside its data. */
export async function openSample(admin: Client, file: string): Promise<{ sample: Sample; created: boolean }> {
  const kept = await readSample(file);
  const reopened = kept && (await reopen(admin, kept));
  const sample = reopened ?? (await createSample(admin));
  if (sample !== kept) {
    await writeFile(`${file}.new`, `${JSON.stringify(sample, null, 2)}\n`, { mode: OWNER_ONLY });
    await rename(`${file}.new`, file);
  }
  return { sample, created: !reopened };
}

/** A first tour, to be pasted into a shell. It holds no comments, which zsh would run as commands. */
export function tour(url: string, { ownerKey, plannerKey, reviewerKey, sessionId }: Sample): string[] {
  const curl = (key: string, path: string, body: object): string =>
    `curl -sS -w '\\n' ${url}/v1/${path} -H 'Authorization: Bearer ${key}' -d '${JSON.stringify(body)}'`;
  return [
    'Made a sample workspace, in which planner may message reviewer. Its keys:',
    `  owner     ${ownerKey}`,
    `  planner   ${plannerKey}`,
    `  reviewer  ${reviewerKey}`,
    '',
    'In another terminal, send as planner:',
    `  ${curl(plannerKey, 'messages', { sessionId, payload: 'Please review the plan.' })}`,
    'Receive as reviewer:',
    `  ${curl(reviewerKey, 'inbox/receive', { waitSeconds: 10 })}`,
    'Revoke their session as the owner:',
    `  ${curl(ownerKey, `sessions/${sessionId}/revoke`, { reason: 'Trying it out' })}`,
    'Send again, and the route refuses:',
    `  ${curl(plannerKey, 'messages', { sessionId, payload: 'One more thing.' })}`,
  ];
}
