import { beforeAll, describe, expect, it } from 'vitest';
import { Ledger } from '../../../durable-objects/ledger/ledger.ts';
import { verifyAudit, type VerifyAuditOptions } from '../../../src/client/verify-audit.ts';
import { sha256 } from '../../../src/crypto/sha256.ts';
import { canonicalJson, publicKeys, sign } from '../../../src/crypto/signer.ts';
import { intercept, sql } from '../../support/faults.ts';
import { env, http, type Workspace } from '../../support/world.ts';
import { eventsOf, exportOf, feed, jwks, ledgerOf, many, quietWorkspace } from './log.ts';

const linesOf = async (w: Workspace, query = '') => (await exportOf(w, query)).trimEnd().split('\n');
const verify = async (lines: string[], options?: VerifyAuditOptions) =>
  verifyAudit(lines.map((line) => `${line}\n`).join(''), await jwks(), options);
const claimsOf = (line: string) =>
  JSON.parse(Buffer.from(JSON.parse(line).checkpoint.split('.')[1], 'base64url').toString());

/** Changes an event and makes every hash after it agree, as someone without the signing key could. */
function rechain(lines: string[], from: number) {
  let prev = JSON.parse(lines[from]!).prev;
  return lines.map((line, index) => {
    const { hash: _hash, ...event } = JSON.parse(line);
    if (index < from || event.checkpoint) return line;
    const forged = { ...event, prev, agent: 'someone-else' };
    prev = sha256(canonicalJson(forged));
    return JSON.stringify({ ...forged, hash: prev });
  });
}

describe('an export', () => {
  let w: Workspace;
  let lines: string[];
  const everyLine = () => many(lines.length, (index) => index);

  beforeAll(async () => {
    w = await quietWorkspace();
    const details = { z: 1e21, a: { é: [1.5, null], 10: 'line\nbreak\u2028', 9: '😀' }, half: '\ud800' };
    await feed(
      w,
      many(8, (n) => ({ agent: 'planner', resource: `files/日本/${n}`, details })),
    );
    lines = await linesOf(w);
  });

  it('is the listed events between two checkpoints, and verifies', async () => {
    const events = await eventsOf(w);
    expect(events.pop()).toMatchObject({ type: 'audit.export' });
    expect(lines.slice(1, -1).map((line) => JSON.parse(line))).toEqual(events);
    expect(claimsOf(lines.at(-1)!)).toMatchObject({ workspaceId: w.id, seq: 9, hash: events.at(-1)?.hash });
    expect(await verify(lines, { workspaceId: w.id })).toMatchObject({ ok: true, events: 9 });
  });

  it('verifies from a stream that splits its characters, and with Windows line ends', async () => {
    const bytes = new TextEncoder().encode(lines.join('\r\n'));
    const stream = new ReadableStream<Uint8Array>({
      start(controller) {
        for (let at = 0; at < bytes.length; at += 7) controller.enqueue(bytes.slice(at, at + 7));
        controller.close();
      },
    });
    expect(await verifyAudit(stream, await jwks())).toMatchObject({ ok: true });
  });

  it('fails at whichever line is edited', async () => {
    for (const index of everyLine()) {
      const edited = lines[index]!.replace(/"allowed"|\.ey/, (found) =>
        found === '.ey' ? '.ez' : '"refused"',
      );
      expect(await verify(lines.with(index, edited))).toMatchObject({ ok: false, line: index + 1 });
    }
  });

  it('fails where a line is removed, repeated, or swapped with the next', async () => {
    for (const index of everyLine()) {
      const [line, next] = [lines[index]!, lines[index + 1]];
      expect(await verify(lines.toSpliced(index, 1))).toMatchObject({ ok: false, line: index + 1 });
      expect(await verify(lines.toSpliced(index, 0, line))).toMatchObject({ ok: false });
      if (next)
        expect(await verify(lines.toSpliced(index, 2, next, line))).toMatchObject({
          ok: false,
          line: index + 1,
        });
    }
  });

  it('fails if it is cut at any line, at either end, or within a line', async () => {
    for (const index of everyLine()) {
      expect(await verify(lines.slice(0, index))).toMatchObject({ ok: false, line: index + 1 });
      expect(await verify(lines.slice(index + 1))).toMatchObject({ ok: false, line: 1 });
      const torn = [...lines.slice(0, index), lines[index]!.slice(0, -5)];
      expect(await verify(torn)).toMatchObject({ ok: false, line: index + 1 });
    }
  });

  it.each([
    ['a field given twice', (line: string) => line.replace('{', '{"agent":"reviewer",')],
    ['a field added', (line: string) => line.replace('{', '{"note":"approved",')],
    ['half a character', (line: string) => line.replace('planner', '\\ud800')],
    ['null', () => 'null'],
    ['nothing', () => ''],
  ])('fails at a line with %s', async (_, change) => {
    expect(await verify(lines.with(3, change(lines[3]!)))).toMatchObject({ ok: false, line: 4 });
  });

  it('fails after one event is rehashed, and at the checkpoint if all that follow are too', async () => {
    const forged = rechain(lines, 4);
    expect(await verify(lines.with(4, forged[4]!))).toMatchObject({ ok: false, line: 6 });
    expect(await verify(forged)).toMatchObject({ ok: false, line: lines.length });
  });

  it("cannot be closed early with a shorter export's checkpoint", async () => {
    const shorter = await linesOf(w, '?through=4');
    expect(await verify([...lines.slice(0, 5), shorter.at(-1)!])).toMatchObject({ ok: false, line: 6 });
  });

  it('fails under other keys, for another workspace, and with another kind of statement as its checkpoint', async () => {
    const otherKeys = await publicKeys({ SIGNING_SECRET: 'another-secret-of-the-tests-0123456789' });
    expect(await verifyAudit(lines.join('\n'), otherKeys)).toMatchObject({ ok: false, line: 1 });
    expect(await verify(lines, { workspaceId: 'another' })).toMatchObject({ ok: false, line: 1 });
    const checkpoint = await sign(env, 'leasehold-receipt', claimsOf(lines[0]!));
    expect(await verify(lines.with(0, JSON.stringify({ checkpoint })))).toMatchObject({ ok: false, line: 1 });
  });

  it('still verifies during a rotation of the signing secret', async () => {
    const rotated = {
      SIGNING_SECRET: 'another-secret-of-the-tests-0123456789',
      SIGNING_SECRET_PREVIOUS: env.SIGNING_SECRET,
    };
    expect(await verifyAudit(lines.join('\n'), await publicKeys(rotated))).toMatchObject({ ok: true });
  });
});

describe('a log that was changed in storage', () => {
  it('exports as it is, and fails at the damaged line', async () => {
    const w = await quietWorkspace();
    await feed(w, [{ agent: 'planner' }, { agent: 'reviewer' }]);
    await sql(ledgerOf(w), `UPDATE blocks SET lines = replace(lines, '"planner"', 'torn')`);
    await feed(
      w,
      many(400, () => ({})),
    );
    expect(await eventsOf(w)).toHaveLength(402);
    expect(await verify(await linesOf(w))).toMatchObject({ ok: false, line: 3 });
  });

  it('is found out by a checkpoint kept from before, even if every hash was made to agree', async () => {
    const w = await quietWorkspace();
    await feed(
      w,
      many(3, () => ({ agent: 'planner' })),
    );
    const lines = await linesOf(w);
    const earlier = JSON.parse(lines.at(-1)!).checkpoint;
    await feed(w, [{}]);
    expect(await verify(await linesOf(w), { earlier })).toMatchObject({ ok: true });
    expect(await verify(await linesOf(w, '?after=4'), { earlier })).toMatchObject({ ok: true, events: 2 });
    expect(await verify(await linesOf(w, '?after=5'), { earlier })).toMatchObject({ ok: false, line: 1 });

    const forged = rechain(await linesOf(w), 2).slice(1, -1);
    await sql(
      ledgerOf(w),
      'UPDATE blocks SET lines = ?, hash = ?',
      `${forged.join('\n')}\n`,
      JSON.parse(forged.at(-1)!).hash,
    );
    expect(await verify(await linesOf(w), { earlier })).toMatchObject({ ok: false, line: 5 });
  });
});

describe('a long export', () => {
  let w: Workspace;

  beforeAll(async () => {
    w = await quietWorkspace();
    for (let shipment = 0; shipment < 5; shipment++)
      await feed(
        w,
        many(50, () => ({ details: { note: 'x'.repeat(20_000) } })),
      );
  });

  it('has checkpoints on the way, and cannot be cut at one', async () => {
    const lines = await linesOf(w);
    const inner = lines
      .flatMap((line, index) => (line.startsWith('{"checkpoint') ? [index] : []))
      .slice(1, -1);
    expect(inner.length).toBeGreaterThan(1);
    expect(await verify(lines)).toMatchObject({ ok: true, events: 251 });
    for (const index of inner) {
      expect(await verify(lines.slice(0, index + 1))).toMatchObject({ ok: false, line: index + 2 });
      expect(await verify(lines.slice(index))).toMatchObject({ ok: false, line: 1 });
      expect(await verify(lines.toSpliced(index, 1))).toMatchObject({ ok: false, line: index + 1 });
      expect(await verify(lines.toSpliced(index, 0, lines[index]!))).toMatchObject({
        ok: false,
        line: index + 2,
      });
    }
  });

  it('is read from the ledger no faster than it is taken, and ends where the log stood when it began', async () => {
    const reads = intercept(Ledger, 'excerpt', (proceed) => proceed());
    const [newest] = (await w.listAudit({ order: 'desc', limit: 1 })).items;
    const response = await http('/v1/audit/export', { token: w.token });
    await feed(w, [{}]);
    expect(reads.mock.calls.length).toBeLessThan(2);
    expect(await verifyAudit(response.body!, await jwks())).toMatchObject({ ok: true, through: newest?.seq });
  });

  it('breaks off, with no closing checkpoint, if the ledger stops answering', async () => {
    intercept(Ledger, 'excerpt', (proceed, _, [after]) => (after === 0 ? proceed() : null));
    const response = await http('/v1/audit/export', { token: w.token });
    await expect(verifyAudit(response.body!, await jwks())).rejects.toThrow('cut short');
  });
});
