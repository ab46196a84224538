import { LeaseholdError } from '../client/index.ts';
import { isOutage } from './checks.ts';
import type { Driver } from './drivers/driver.ts';
import type { Row, RowResult } from './row.ts';
import { ROWS } from './rows/index.ts';
import { Fixture, type Target } from './fixture.ts';

export { bindingDriver } from './drivers/binding.ts';

const ROWS_AT_ONCE = 3;
const TRIES_IN_AN_OUTAGE = 3;
const NO_UPSTREAM = 'Not tried: it needs a tool server, and none was given that this deployment can reach.';

const PREFIXES = { control: 'The control failed: ', outage: 'It could not be decided: ', promise: '' };

export interface SuiteOptions {
  adminKey: string;
  /** The ids of the rows to run. The default is all. */
  only?: string[];
  /** Where the deployment reaches the suite's tool server. Without it, the rows that need one are skipped. */
  upstreamUrl?: string;
  onResult?: (result: RowResult) => void;
}

export interface Report {
  /** True if no row failed. */
  ok: boolean;
  results: RowResult[];
}

/** Runs the rows through each driver in turn, in a workspace made for the purpose. It runs in Node and in a Worker. */
export async function runSuite(
  drivers: Driver[],
  { adminKey, only, upstreamUrl, onResult }: SuiteOptions,
): Promise<Report> {
  const rows = chosen(only);
  const results: RowResult[] = [];
  let ownerKey: string | undefined;
  let otherOwnerKey: Promise<string> | undefined;
  for (const driver of drivers) {
    const newOwnerKey = async (): Promise<string> =>
      (await driver.as(adminKey).createWorkspace({ name: 'conformance' })).ownerKey;
    ownerKey ??= await newOwnerKey();
    const target = {
      driver,
      adminKey,
      ownerKey,
      otherOwnerKey: () => (otherOwnerKey ??= newOwnerKey()),
      upstreamUrl,
    };
    // Each row waits for an earlier one, so that only a few run at once. Results are reported in the table's order.
    const pending: Promise<RowResult>[] = [];
    for (const row of rows)
      pending.push(Promise.resolve(pending.at(-ROWS_AT_ONCE)).then(() => runRow(row, target)));
    for (const each of pending) {
      const result = await each;
      results.push(result);
      onResult?.(result);
    }
  }
  return { ok: results.every(({ status }) => status !== 'fails'), results };
}

function chosen(only: string[] | undefined): Row[] {
  const unknown = only?.find((id) => !ROWS.some((row) => row.id === id));
  if (unknown !== undefined)
    throw new Error(`There is no row "${unknown}". The rows are ${ROWS.map(({ id }) => id).join(', ')}.`);
  return ROWS.filter(({ id }) => !only?.length || only.includes(id));
}

async function runRow(row: Row, target: Target, attempt = 1): Promise<RowResult> {
  const { face } = target.driver;
  const about = { id: row.id, face, promise: row.promise };
  const why = row.inexpressible?.[face];
  if (why) return { ...about, status: 'inexpressible', detail: why };
  if (row.needsUpstream && !target.upstreamUrl) return { ...about, status: 'skipped', detail: NO_UPSTREAM };

  const fixture = new Fixture(target, `${face}-${ROWS.indexOf(row) + 1}-${attempt}`);
  let reached: 'control' | 'promise' = 'control';
  try {
    const steps = row.run(fixture);
    await steps.next();
    reached = 'promise';
    await steps.next();
    return { ...about, status: 'holds' };
  } catch (thrown) {
    // Repeating one call could do its work twice, so the whole row starts again with new agents.
    if (isOutage(thrown) && attempt < TRIES_IN_AN_OUTAGE) return await runRow(row, target, attempt + 1);
    const failedAt = isOutage(thrown) ? 'outage' : reached;
    return { ...about, status: 'fails', stage: failedAt, detail: PREFIXES[failedAt] + describe(thrown) };
  } finally {
    await fixture.cleanUp();
  }
}

function describe(thrown: unknown): string {
  if (!(thrown instanceof LeaseholdError)) return thrown instanceof Error ? thrown.message : String(thrown);
  const cause =
    thrown.code === 'upstream_unavailable'
      ? "the deployment cannot reach the suite's tool server"
      : 'refused';
  return `${cause} (${thrown.code}: ${thrown.message})`;
}
