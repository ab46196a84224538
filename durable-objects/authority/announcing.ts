import { type Refusal, refusal, unwrap } from '../../src/contract/refusals.ts';
import type { Env } from '../env.ts';
import { Cell } from '../storage/cell.ts';
import { Ended } from '../storage/ended.ts';
import { FamilyCounts } from '../storage/family-counts.ts';
import type { Outbox } from '../storage/outbox.ts';
import type { AlarmJob } from '../storage/schedule.ts';
import { StoredObject } from '../storage/stored-object.ts';
import { haltExpired } from './agent-changes.ts';
import { Agents } from './agents.ts';
import { Announcements } from './announcements.ts';
import { endApprovals } from './approval-changes.ts';
import { Approvals } from './approvals.ts';
import { Ceilings } from './ceilings.ts';
import { agentConcerned, deliverAnnouncement, type Effect } from './effects.ts';
import { Grants } from './grants.ts';
import { Holds } from './holds.ts';
import { Keys } from './keys.ts';
import { Pins } from './pins.ts';
import type { PastCall } from './protocol.ts';
import { recheck } from './rechecks.ts';
import { retire, type Retirement } from './retiring.ts';
import { Runs } from './runs.ts';
import { AUTHORITY_SCHEMA } from './schema.ts';
import type { AuthorityStores } from './stores.ts';
import { Upstreams } from './upstreams.ts';
import { Webhooks, type WebhooksEffect } from './webhooks.ts';

/** The authority's stores, its alarm, and how what it has decided reaches the other objects. */
export abstract class Announcing extends StoredObject<AuthorityStores> {
  protected readonly outbox: Outbox<Effect | Retirement | WebhooksEffect> = this.openOutbox(
    async (effect, key) => {
      if (effect.type === 'webhooks') return this.objects.ledger.setWebhooks(effect);
      if (effect.type === 'login') {
        const next = await retire(this.objects, effect);
        return () => next && this.outbox.add(key, ...next);
      }
      // guard: cleaned-agent-is-told-nothing
      if (this.stores.agents.isCleaned(agentConcerned(effect))) return;
      const judge = (call: PastCall): Refusal | null =>
        unwrap(this.read((stores) => recheck(stores, call))).refusal;
      if (effect.after) await this.outbox.deliverUnder(effect.after);
      const answer = await deliverAnnouncement(this.objects, effect, key, judge);
      return () => {
        this.stores.announce.noteAnswer(key, effect, answer, Date.now());
        if (answer.work && effect.type === 'run')
          this.stores.runs.noteWork(effect.stop.id, agentConcerned(effect), answer.work);
      };
    },
  );
  protected override readonly stores: AuthorityStores = {
    workspace: this.objects.workspace,
    record: new Cell(this.db, 'workspace'),
    runs: new Runs(this.db),
    agents: new Agents(this.db),
    keys: new Keys(this.db),
    grants: new Grants(this.db, (ids, endsMs) => {
      // guard: approval-ends-with-its-chain
      this.stores.approvals.voidAt('grant_id', ids, endsMs, Date.now());
    }),
    approvals: new Approvals(this.db),
    ceilings: new Ceilings(this.db),
    holds: new Holds(this.db),
    upstreams: new Upstreams(this.db),
    pins: new Pins(this.db),
    webhooks: new Webhooks(this.db, this.outbox),
    announce: new Announcements(this.db, this.outbox),
    ended: new Ended(this.db),
    counts: new FamilyCounts(this.db),
    deletion: new Cell(this.db, 'deletion'),
  };

  constructor(ctx: DurableObjectState, env: Env) {
    super(ctx, env, {
      name: 'authority',
      schema: AUTHORITY_SCHEMA,
      whenAbsent: refusal('invalid_credential', 'There is no such workspace.'),
    });
  }

  protected alarmJobs(): AlarmJob[] {
    const { agents, approvals, holds, upstreams, runs, announce } = this.stores;
    return [
      this.outbox,
      {
        name: 'spawned agents',
        dueMs: () => agents.nextExpiryMs(),
        run: () => this.transaction(haltExpired),
      },
      { name: 'joins', dueMs: () => runs.nextPruneMs(), run: (nowMs) => runs.prune(nowMs) },
      {
        name: 'approval endings',
        dueMs: () => approvals.nextEndMs(),
        run: () => this.transaction(endApprovals),
      },
      { name: 'approvals', dueMs: () => approvals.nextPruneMs(), run: (nowMs) => approvals.prune(nowMs) },
      { name: 'holds', dueMs: () => holds.nextPruneMs(), run: (nowMs) => holds.prune(nowMs) },
      { name: 'upstreams', dueMs: () => upstreams.nextPruneMs(), run: (nowMs) => upstreams.prune(nowMs) },
      { name: 'stopped calls', dueMs: () => announce.nextPruneMs(), run: (nowMs) => announce.prune(nowMs) },
    ];
  }
}
