import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { Authority } from '../../../durable-objects/authority/authority.ts';
import type { Input } from '../../../src/client/index.ts';
import { intercept, skip } from '../../support/faults.ts';
import { as, can, deviceOf, refused, sendTo, take, turnOf, workspace } from '../../support/world.ts';
import { BOTH, chain, inSeconds } from './chain.ts';

describe('a change to an ancestor reaches a turn that is already open', () => {
  test('revoked: the dead link nearest the root is named, and another chain goes on', async () => {
    const { w, top, carol, root, second, third, last, turn, send } = await chain();
    const sibling = await top.createGrant({
      parentId: root.id,
      subject: 'carol',
      capabilities: [sendTo('bob')],
    });
    expect(await send()).toMatchObject({ grantId: last.id });

    await w.revokeGrant({ id: third.id });
    expect((await refused(send(), 'ancestor_revoked')).details).toMatchObject({
      grantId: third.id,
      position: 2,
    });
    await top.revokeGrant({ id: second.id });
    expect((await refused(send(), 'ancestor_revoked')).details).toMatchObject({
      grantId: second.id,
      position: 1,
    });

    expect(await turn.getReach()).toEqual({ reach: [] });
    expect(await carol.send({ to: 'bob', payload: 1 })).toMatchObject({ grantId: sibling.id });
  });

  test('narrowed in resources', async () => {
    const { w, second, turn, send } = await chain();
    await w.narrowGrant({ id: second.id, capabilities: [sendTo('bob')] });
    expect((await refused(send('carol'), 'ancestor_narrowed')).details.grantId).toBe(second.id);
    expect(await send('bob')).toMatchObject({ status: 'accepted' });
    expect(await turn.getReach()).toEqual({
      reach: [{ resource: 'messages/bob', actions: ['send'], scope: 'descendants' }],
    });
  });

  test('narrowed in actions', async () => {
    const { w, bob, leaf, root, turn, send } = await chain();
    await w.grant('bob', [sendTo('leaf')]);
    const { sessionId, messageId } = await bob.send({ to: 'leaf', payload: 'ask' });
    await take(await deviceOf(leaf), 1);
    await w.narrowGrant({ id: root.id, capabilities: [sendTo('bob')] });
    expect(
      (await refused(turn.reply({ sessionId, messageId, payload: 1 }), 'ancestor_narrowed')).details.grantId,
    ).toBe(root.id);
    expect(await send('bob')).toMatchObject({ status: 'accepted' });
  });

  test('narrowed in purposes', async () => {
    const { w, leaf, root, send } = await chain({ purposes: ['research', 'review'] }, 'research');
    const reviewing = await turnOf(leaf, { purpose: 'review' });
    await w.narrowGrant({ id: root.id, constraints: { purposes: ['review'] } });
    await refused(send(), 'ancestor_narrowed');
    expect(await reviewing.send({ to: 'bob', payload: 1 })).toMatchObject({ status: 'accepted' });
  });

  test('narrowed in time', async () => {
    const { w, third, send } = await chain();
    await w.narrowGrant({ id: third.id, constraints: { expiresAt: inSeconds(100) } });
    expect(await send()).toMatchObject({ status: 'accepted' });
    skip(101_000);
    expect((await refused(send(), 'ancestor_narrowed')).details.grantId).toBe(third.id);
  });

  test('narrowed in depth: only the links past the new depth are cut off', async () => {
    const { w, lower, root, send } = await chain();
    await w.narrowGrant({ id: root.id, constraints: { delegationDepth: 2 } });
    await refused(send(), 'ancestor_narrowed');
    expect(await lower.send({ to: 'bob', payload: 1 })).toMatchObject({ status: 'accepted' });
  });

  test('its own grant revoked or narrowed is no ancestor: the cause says which', async () => {
    const { lower, last, send } = await chain();
    await lower.narrowGrant({ id: last.id, capabilities: [sendTo('bob')] });
    expect((await refused(send('carol'), 'no_matching_grant')).details.cause).toBe('narrowed');
    expect(await lower.revokeGrant({ id: last.id })).toMatchObject({ complete: true });
    expect((await refused(send('bob'), 'no_matching_grant')).details.cause).toBe('revoked');
  });

  test('a chain that simply runs out is expired, not narrowed', async () => {
    const { send } = await chain({ expiresAt: inSeconds(100) });
    skip(101_000);
    expect((await refused(send(), 'no_matching_grant')).details.cause).toBe('expired');
  });

  test('suspended: the chain is blocked until the resume', async () => {
    const { w, send } = await chain();
    await w.suspendAgent({ id: 'upper' });
    await refused(send(), 'agent_suspended');
    await w.resumeAgent({ id: 'upper' });
    expect(await send()).toMatchObject({ status: 'accepted' });
  });

  test('what was accepted before keeps its receipt, its delivery and its record', async () => {
    const { w, carol, root, last, send } = await chain();
    const { sessionId, messageId } = await send();
    await w.revokeGrant({ id: root.id });
    expect(await take(await deviceOf(carol), 1)).toMatchObject([{ messageId }]);
    expect(await w.getDelivery({ sessionId, messageId })).toMatchObject({ state: 'dispatched' });
    await expect
      .poll(async () => (await w.listAudit({ sessionId, type: 'message.send' })).items, {
        timeout: 60_000,
        interval: 250,
      })
      .toMatchObject([{ outcome: 'allowed', messageId, grantId: last.id }]);
  });
});

describe('nothing revives', () => {
  test('granting the same again leaves the old chain dead, and a new delegation works', async () => {
    const { w, top, leaf, root, send } = await chain();
    await w.revokeGrant({ id: root.id });
    const again = await w.grant('top', BOTH, { delegationDepth: 3 });
    await refused(send(), 'ancestor_revoked');
    await refused(leaf.send({ to: 'bob', payload: 1 }), 'ancestor_revoked');

    const fresh = await top.createGrant({ parentId: again.id, subject: 'leaf', capabilities: BOTH });
    await refused(send(), 'ancestor_revoked');
    expect(await leaf.send({ to: 'bob', payload: 1 })).toMatchObject({ grantId: fresh.id });
  });

  test('raising a lowered ceiling helps only new grants, and no new child of an old one', async () => {
    const { w, top, root, send } = await chain();
    await w.setCeiling({ capabilities: [sendTo('bob')] });
    await refused(w.grant('top', [sendTo('carol')]), 'outside_ceiling');
    await w.setCeiling({ capabilities: [can('messages', '*')] });
    await w.setCeiling({ capabilities: null });

    await refused(send('carol'), 'outside_ceiling');
    await refused(top.send({ to: 'carol', payload: 1 }), 'outside_ceiling');
    const child = top.createGrant({ parentId: root.id, subject: 'leaf', capabilities: [sendTo('carol')] });
    expect((await refused(child, 'delegation_refused')).details.cause).toBe('outside_ceiling');
    expect(await send('bob')).toMatchObject({ status: 'accepted' });
    const { id } = await w.grant('top', [sendTo('carol')]);
    expect(await top.send({ to: 'carol', payload: 1 })).toMatchObject({ grantId: id });
  });

  test('no sequence of revoking, narrowing, granting and moving the ceiling makes an existing grant allow more', async () => {
    const targets = ['a', 'b', 'c'];
    const capabilities = fc.subarray(targets, { minLength: 1 }).map((names) => names.map(sendTo));
    const step = fc.record({
      kind: fc.constantFrom('revoke', 'narrow', 'grant', 'delegate', 'delegate', 'ceiling', 'lift'),
      pick: fc.nat(20),
      capabilities,
    });
    let [checks, losses] = [0, 0];
    await fc.assert(
      fc.asyncProperty(fc.array(step, { minLength: 10, maxLength: 14 }), async (steps) => {
        const w = await workspace();
        const agent = await w.agent('holder');
        const grants = [await w.grant('holder', targets.map(sendTo), { delegationDepth: 9 })];
        const allowedBefore = new Map<string, boolean>();
        for (const { kind, pick, capabilities } of steps) {
          const { id, constraints } = grants[pick % grants.length]!;
          const delegationDepth = Math.max(0, constraints.delegationDepth! - 1);
          const change = {
            revoke: () => w.revokeGrant({ id }),
            narrow: () => w.narrowGrant({ id, capabilities }),
            grant: async () => grants.push(await w.grant('holder', capabilities, { delegationDepth: 9 })),
            delegate: async () =>
              grants.push(
                await agent.createGrant({
                  parentId: id,
                  subject: 'holder',
                  capabilities,
                  constraints: { delegationDepth },
                }),
              ),
            ceiling: () => w.setCeiling({ capabilities }),
            lift: () => w.setCeiling({ capabilities: null }),
          }[kind];
          await change().catch((error) =>
            expect(['conflict', 'delegation_refused', 'outside_ceiling']).toContain(error.code),
          );
          for (const target of targets) {
            const { considered } = await w.explain({
              agent: 'holder',
              resource: `messages/${target}`,
              action: 'send',
            });
            for (const grant of grants) {
              const allowed = considered.some(({ grantId, refusal }) => grantId === grant.id && !refusal);
              const before = allowedBefore.get(`${grant.id} ${target}`);
              if (before === false) expect([++checks, allowed]).toEqual([checks, false]);
              if (before && !allowed) losses++;
              allowedBefore.set(`${grant.id} ${target}`, allowed);
            }
          }
        }
      }),
      { seed: 4, numRuns: 6 },
    );
    expect(Math.min(checks, losses)).toBeGreaterThan(10);
  });
});

describe('an authority that cannot be read', () => {
  const faults = {
    unreachable: () => Promise.reject(new Error('injected')),
    slow: () => new Promise((resolve) => setTimeout(resolve, 6000)),
    'answering nothing': () => undefined,
    'answering an empty success': () => ({ ok: true }),
    'naming a grant that was not asked about': () => ({
      ok: true,
      value: { grantId: 'grant_other', held: false, flowHolders: [] },
    }),
    'refusing in a code that does not exist': () => ({ ok: false, error: { code: 'perhaps' } }),
  };

  test.for(Object.entries(faults))(
    '%s is unresolved, while plain grants in open turns go on',
    async ([, fault]) => {
      const { w, top, send } = await chain();
      const plain = await turnOf(top);
      await plain.send({ to: 'bob', payload: 1 });
      const spies = (['confirm', 'admit', 'authenticate'] as const).map((method) =>
        intercept(Authority, method, fault),
      );

      const [error, accepted] = await Promise.all([
        refused(send(), 'authority_unresolved'),
        plain.send({ to: 'bob', payload: 2 }),
        refused(top.send({ to: 'bob', payload: 3 }), 'authority_unresolved'),
        refused(top.openTurn(), 'authority_unresolved'),
      ]);
      expect(error).toMatchObject({ kind: 'unavailable', retryable: true });
      expect(accepted).toMatchObject({ seq: 2 });

      for (const spy of spies) spy.mockRestore();
      expect((await w.listSessions({ from: 'leaf' })).items).toEqual([]);
      expect(await send()).toMatchObject({ seq: 1 });
    },
  );
});

describe('delegating', () => {
  const wider: [string, Partial<Input<'createGrant'>>][] = [
    ['capabilities', { capabilities: [can('messages', 'send')] }],
    ['capabilities', { capabilities: [can('messages/bob', '*')] }],
    ['maxUses', { constraints: { maxUses: 6 } }],
    ['budget', { constraints: { budget: 11 } }],
    ['purposes', { constraints: { purposes: ['general', 'other'] } }],
    ['expiresAt', { constraints: { expiresAt: '2999-01-01T00:00:00Z' } }],
    ['notBefore', { constraints: { notBefore: '2001-01-01T00:00:00Z' } }],
    ['flowCeiling', { constraints: { flowCeiling: 'untrusted' } }],
    ['delegationDepth', { constraints: { delegationDepth: 3 } }],
    ['no_parent', { parentId: undefined }],
    ['not_held', { parentId: 'grant_unknown' }],
  ];

  test('a child inherits what it leaves out, and one that is wider is refused by cause', async () => {
    const limits = {
      maxUses: 5,
      budget: 10,
      purposes: ['general'],
      notBefore: '2020-01-01T00:00:00.000Z',
      expiresAt: inSeconds(600),
      flowCeiling: 'trusted' as const,
    };
    const { top, root, last } = await chain(limits);
    expect(last.constraints).toEqual(limits);
    for (const [cause, change] of wider) {
      const child = top.createGrant({ parentId: root.id, subject: 'bob', capabilities: BOTH, ...change });
      expect((await refused(child, 'delegation_refused')).details.cause).toBe(cause);
    }
  });

  test('the parent is judged as it stands now, and must be in the snapshot', async () => {
    const { w, top, lower, root, third } = await chain();
    const [turn, blinkered] = [await turnOf(lower), await turnOf(top, { grantIds: [] })];
    const cause = async (who: typeof turn, parentId: string, to: string) =>
      (
        await refused(
          who.createGrant({ parentId, subject: 'bob', capabilities: [sendTo(to)] }),
          'delegation_refused',
        )
      ).details.cause;

    expect(await cause(blinkered, root.id, 'bob')).toBe('not_held');
    await w.narrowGrant({ id: root.id, capabilities: [sendTo('bob')] });
    expect(await cause(turn, third.id, 'carol')).toBe('capabilities');
    await w.revokeGrant({ id: root.id });
    expect(await cause(turn, third.id, 'bob')).toBe('ancestor_revoked');
  });

  test('only an owner or the issuer takes a grant back, and an agent sees only its own', async () => {
    const { top, leaf, bob, root, last } = await chain();
    for (const who of [top, leaf, bob]) await refused(who.revokeGrant({ id: last.id }), 'not_found');
    await refused(top.narrowGrant({ id: root.id, constraints: { maxUses: 1 } }), 'not_found');
    await refused(bob.getGrant({ id: last.id }), 'not_found');
    expect((await leaf.listGrants()).items.map(({ id }) => id)).toEqual([last.id]);
    expect((await leaf.getGrant({ id: last.id })).chain[0]).toEqual({
      id: root.id,
      subject: 'top',
      status: 'active',
    });
  });

  test('an issuer closes the turns only of itself and what it spawned', async () => {
    const { w, top, lower, root, last, turn, send } = await chain();
    expect(await lower.revokeGrant({ id: last.id, closeTurns: true })).toMatchObject({ complete: true });
    await refused(send(), 'no_matching_grant');
    await w.revokeGrant({ id: last.id, closeTurns: true });
    await refused(turn.getReach(), 'turn_ended');

    await w.grant('top', [can('agents', 'spawn')]);
    const kid = await top.createAgent({ id: 'kid', grants: [{ parentId: root.id, capabilities: BOTH }] });
    const kids = await turnOf(as(kid.key));
    await top.revokeGrant({ id: kid.grants[0]!.id, closeTurns: true });
    await refused(kids.getReach(), 'turn_ended');
  });

  test('an issuer that keeps changing a grant cannot keep its holder from opening a turn', async () => {
    const { lower, leaf, third, last, w } = await chain();
    let maxUses = 100;
    intercept(Authority, 'admit', async (proceed, _, [agent]) => {
      const answer = proceed();
      if (agent !== 'leaf') return answer;
      await lower.narrowGrant({ id: last.id, constraints: { maxUses: --maxUses }, closeTurns: true });
      await w.narrowGrant({ id: third.id, constraints: { maxUses } });
      return answer;
    });
    expect(await leaf.openTurn()).toMatchObject({ status: 'open' });
    expect(maxUses).toBe(99);
  });

  test('a chain whose links have no purpose in common cannot be passed on', async () => {
    const { w, lower, root, third } = await chain();
    await w.narrowGrant({ id: root.id, constraints: { purposes: ['research'] } });
    await w.narrowGrant({ id: third.id, constraints: { purposes: ['review'] } });
    const child = lower.createGrant({ parentId: third.id, subject: 'bob', capabilities: BOTH });
    expect((await refused(child, 'delegation_refused')).details.cause).toBe('purposes');
  });

  test('a grant shows its chain and what it amounts to, and explain names what stops it without spending', async () => {
    const { w, root, second, last } = await chain({ maxUses: 2 });
    await w.narrowGrant({ id: second.id, capabilities: [sendTo('bob')] });
    expect(await w.getGrant({ id: last.id })).toMatchObject({
      chain: [
        { id: root.id },
        { id: second.id, capabilities: [sendTo('bob')] },
        { subject: 'lower' },
        { id: last.id },
      ],
      effective: { capabilities: [sendTo('bob')], constraints: { maxUses: 2 } },
    });

    const explain = (to: string) => w.explain({ agent: 'leaf', resource: `messages/${to}`, action: 'send' });
    expect(await explain('bob')).toMatchObject({ allowed: true, grantId: last.id, refusal: null });
    expect(await explain('carol')).toMatchObject({
      allowed: false,
      refusal: { code: 'ancestor_narrowed', details: { grantId: second.id } },
    });
    expect(await explain('top')).toMatchObject({
      allowed: false,
      refusal: { code: 'no_matching_grant' },
      considered: [],
    });
    expect((await w.getGrant({ id: root.id })).remaining).toEqual({ uses: 2, budget: null });
    await w.suspendAgent({ id: 'leaf' });
    expect(await explain('bob')).toMatchObject({ allowed: false, refusal: { code: 'agent_suspended' } });
  });

  test('a purpose comes from the header for a bare key', async () => {
    const { leaf } = await chain({ purposes: ['review'] });
    expect((await refused(leaf.send({ to: 'bob', payload: 1 }), 'no_matching_grant')).details.cause).toBe(
      'purpose',
    );
    expect(await as(leaf.token, { purpose: 'review' }).send({ to: 'bob', payload: 1 })).toMatchObject({
      status: 'accepted',
    });
  });
});
