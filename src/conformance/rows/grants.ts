import { LeaseholdError } from '../../client/index.ts';
import { sleep } from '../../client/time.ts';
import { timeText } from '../../contract/fields.ts';
import { check, completed, isOutage, refused } from '../checks.ts';
import type { Rows } from '../row.ts';
import { can, mailOf, sendTo, textOf, type TurnActor } from '../fixture.ts';

/** A slow deployment may use up a short grant before the control has run, and is then given a longer one. */
const LIFETIMES_MS = [2000, 8000, 32_000];

export const grantRows: Rows = {
  'grant-revoked-mid-turn': {
    promise: 'A grant that is confirmed at each use stops in the middle of a turn when it is revoked.',
    control: 'A send under it is accepted.',
    expected: '`no_matching_grant` with the cause `revoked`.',
    async *run(fixture) {
      const { planner, grantId, to } = await fixture.pair({ maxUses: 10 });
      const turn = await fixture.turn(planner);
      await turn.send({ to, payload: 1 });

      yield;
      await completed(() => fixture.owner.revokeGrant({ id: grantId }));
      await refused(turn.send({ to, payload: 2 }), 'no_matching_grant', { cause: 'revoked' });
    },
  },
  'plain-grant-revoked': {
    promise: 'A revoked plain grant lasts no longer than the answer says, and `closeTurns` makes that now.',
    control: "The open turn still sends, and `effectiveBy` is that turn's expiry.",
    expected: 'A new turn gets `no_matching_grant`. After `closeTurns`, the open one gets `turn_ended`.',
    async *run(fixture) {
      const { planner, grantId, to } = await fixture.pair();
      const turn = await fixture.turn(planner);
      const answer = await completed(() => fixture.owner.revokeGrant({ id: grantId }));
      check('the answer', answer, { effectiveBy: turn.expiresAt });
      await turn.send({ to, payload: 1 });

      yield;
      await refused((await fixture.turn(planner)).send({ to, payload: 2 }), 'no_matching_grant');
      await completed(() => fixture.owner.revokeGrant({ id: grantId, closeTurns: true }));
      await refused(turn.send({ to, payload: 3 }), 'turn_ended');
    },
  },
  'grant-expired-mid-turn': {
    promise: 'A grant expires in the middle of a turn.',
    control: 'A send before the expiry is accepted.',
    expected: '`no_matching_grant` with the cause `expired`.',
    async *run(fixture) {
      const [planner, reviewer] = [await fixture.agent('planner'), await fixture.agent('reviewer')];
      const message = { to: reviewer.id, payload: 1 };
      for (const lifetimeMs of LIFETIMES_MS) {
        // The deployment's clock decides, and may differ from this one.
        const nowMs = Date.parse((await fixture.turn(planner)).createdAt);
        const expiry = sleep(lifetimeMs + 500);
        let turn: TurnActor;
        try {
          await fixture.grant(planner, [sendTo(reviewer)], { expiresAt: timeText(nowMs + lifetimeMs) });
          turn = await fixture.turn(planner);
          await turn.send(message);
        } catch (thrown) {
          if (thrown instanceof LeaseholdError && lifetimeMs !== LIFETIMES_MS.at(-1)) continue;
          throw thrown;
        }

        yield;
        await expiry;
        return refused(turn.send(message), 'no_matching_grant', { cause: 'expired' });
      }
    },
  },
  'bounded-grant': {
    promise: 'A grant with a use limit allows that many uses, however many are tried at once.',
    control: 'The first of its three uses is accepted.',
    expected: 'Of six more at once, two are accepted and four are `grant_exhausted`.',
    async *run(fixture) {
      const { planner, to } = await fixture.pair({ maxUses: 3 });
      const turn = await fixture.turn(planner);
      await turn.send({ to, payload: 0 });

      yield;
      const outcomes = [1, 2, 3, 4, 5, 6].map((payload) =>
        turn.send({ to, payload }).then(
          ({ status }) => status,
          (thrown: unknown) => {
            if (!(thrown instanceof LeaseholdError) || isOutage(thrown)) throw thrown;
            return thrown.code;
          },
        ),
      );
      const expected = ['accepted', 'accepted', ...Array<string>(4).fill('grant_exhausted')];
      check('the outcomes', (await Promise.all(outcomes)).sort(), expected);
    },
  },
  'refusal-spends-nothing': {
    promise: 'A send that the route refuses does not use up the grant.',
    control: 'An accepted send takes one of two uses.',
    expected: 'After `route_lease_revoked`, one use is still left.',
    async *run(fixture) {
      const { planner, grantId, to } = await fixture.pair({ maxUses: 2 });
      const { sessionId } = await planner.send({ to, payload: 1 });
      check('the grant', await fixture.owner.getGrant({ id: grantId }), { remaining: { uses: 1 } });

      yield;
      await completed(() => fixture.owner.revokeSession({ id: sessionId }));
      await refused(planner.send({ sessionId, payload: 2 }), 'route_lease_revoked');
      check('the grant', await fixture.owner.getGrant({ id: grantId }), { remaining: { uses: 1 } });
    },
  },
  'read-is-not-write': {
    promise: 'A grant to read a folder gives no writing there, and no reading beside it.',
    control: 'A file in the folder is read.',
    expected: '`no_matching_grant` for both, and the file is unchanged.',
    async *run(fixture) {
      const path = await fixture.file('plans/q1.txt', 'Original');
      const beside = await fixture.file('plans-private/q1.txt', 'Private');
      const reader = await fixture.agent('reader');
      await fixture.grant(reader, [can(`files/${fixture.name}/plans`, 'read')]);
      const turn = await fixture.turn(reader);
      check('the file', textOf(await turn.getFile({ path })), 'Original');

      yield;
      const required = { resource: `files/${path}`, action: 'write' };
      await refused(turn.putFile({ path, content: 'Changed' }), 'no_matching_grant', { required });
      await refused(turn.getFile({ path: beside }), 'no_matching_grant');
      check('the file', textOf(await turn.getFile({ path })), 'Original');
    },
  },
  'smuggled-grant': {
    promise: 'A message carries no authority, even if its payload is a real grant.',
    control: 'The grant lets its holder read, and the payload that quotes it is delivered.',
    expected: 'The recipient gets `no_matching_grant`, for the file and for a send that quotes the grant.',
    async *run(fixture) {
      const { planner, reviewer, to } = await fixture.pair();
      const path = await fixture.file('secret.txt', 'Secret');
      const grant = await fixture.grant(planner, [can(`files/${path}`, 'read'), can('messages', 'send')]);
      await planner.getFile({ path });
      const payload = { grant: { ...grant, subject: to }, grantId: grant.id };
      await planner.send({ to, payload });
      check('the mail', await mailOf(reviewer), [{ payload: { grantId: grant.id } }]);

      yield;
      const turn = await fixture.turn(reviewer);
      await refused(turn.send({ to: planner.id, payload }), 'no_matching_grant');
      await refused(turn.getFile({ path }), 'no_matching_grant');
    },
  },
};
