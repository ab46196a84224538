import type { VNode } from 'preact';
import type { Agent, Bar, Grant, Input, Output, Refusal, Session } from '../../client/index.ts';
import { DEFAULT_PURPOSE } from '../../contract/grants.ts';
import { ruleText } from '../../contract/rules.ts';
import { conditionsOf } from '../model/grants.ts';
import { conditionOf, isUnder, type Pair } from '../model/sessions.ts';
import { everything, recentSessions } from '../state/lists.ts';
import { type Live, useLive } from '../state/live.ts';
import { Badge, type Tone } from '../ui/badge.tsx';
import { Loaded } from '../ui/loaded.tsx';
import { Panel } from '../ui/page.tsx';
import { type Columns, Table } from '../ui/table.tsx';
import { Foreign, GrantLink, Moment } from '../ui/text.tsx';
import { WhyInactive } from './reasons.tsx';
import { SessionTable } from './sessions.tsx';

const SESSIONS_SHOWN = 5;
const VERDICT_TONES = { pass: 'good', deny: 'bad', ask: 'urgent', log: 'quiet' } as const;

/** The service's answer, and the agent's grants, which say when and why each ended. */
export type Explained = Output<'explain'> & { grants: Grant[] };

/** An agent is told only that no grant allows it. An owner is told what became of the one that did. */
function Obstacle({ refusal, grants }: { refusal: Refusal; grants: Grant[] }): VNode {
  const { code, message, details } = refusal;
  const grant = grants.find(({ id }) => id === details.grantId);
  if (code.startsWith('ancestor_') && typeof details.grantId === 'string')
    return (
      <>
        {message} That is <GrantLink id={details.grantId} />.
      </>
    );
  if (code !== 'no_matching_grant' || !grant) return <Foreign text={message} />;
  const { revokedAt, reason, constraints } = grant;
  if (revokedAt)
    return (
      <>
        The grant was revoked at <Moment at={revokedAt} />
        {reason ? (
          <>
            : <Foreign text={reason} />
          </>
        ) : (
          '.'
        )}
      </>
    );
  if (grant.status === 'expired' && constraints.expiresAt)
    return (
      <>
        The grant expired at <Moment at={constraints.expiresAt} />.
      </>
    );
  if (details.cause === 'narrowed') return <>The grant allowed this until it was narrowed.</>;
  const { purposes, notBefore } = constraints;
  const [condition] = conditionsOf(details.cause === 'purpose' ? { purposes } : { notBefore });
  return <Foreign text={condition ? `The grant holds only ${condition}.` : message} />;
}

const consideredColumns = (grants: Grant[]): Columns<Explained['considered'][number]> => ({
  'Grant considered': ({ grantId }) => <GrantLink id={grantId} />,
  'What stops it': ({ refusal }) =>
    refusal ? (
      <span>
        <code>{refusal.code}</code> <Obstacle refusal={refusal} grants={grants} />
      </span>
    ) : (
      'Nothing'
    ),
  Rules: ({ rules = [] }) => (
    <ul class="plain">
      {rules.map(({ verdict, rule }) => (
        <li>
          <Badge tone={VERDICT_TONES[verdict]} label={verdict} /> <Foreign text={ruleText(rule)} />
        </li>
      ))}
    </ul>
  ),
});

export function AuthorityVerdict({
  question,
  live,
}: {
  question: Input<'explain'>;
  live: Live<Explained>;
}): VNode {
  const about = (
    <>
      For a new turn with the purpose “<Foreign text={question.purpose ?? DEFAULT_PURPOSE} />
      ”. A turn that is already open keeps the grants that it began with.
    </>
  );
  return (
    <Panel title="Is it allowed now?" about={about}>
      <Loaded live={live}>
        {({ grantId, refusal, considered, grants }) => (
          <>
            <div class={`notice ${refusal ? 'bad' : 'good'}`}>
              {refusal ? (
                <>
                  <p>
                    <strong>No.</strong> <Obstacle refusal={refusal} grants={grants} />{' '}
                    <code>{refusal.code}</code>
                  </p>
                  <p>{refusal.hint}</p>
                </>
              ) : (
                <p>
                  <strong>Yes,</strong> by {grantId && <GrantLink id={grantId} />}.
                </p>
              )}
            </div>
            <Table
              rows={considered}
              columns={consideredColumns(grants)}
              rowKey="grantId"
              empty={<p class="footnote">No grant of this agent comes close.</p>}
            />
          </>
        )}
      </Loaded>
    </Panel>
  );
}

type Verdict = [tone: Tone, answer: string, why: string];

function judgeParties({ from, to }: Pair, parties: Agent[]): Verdict | undefined {
  for (const id of [to, from]) {
    const status = parties.find((agent) => agent.id === id)?.status;
    if (!status) return ['bad', 'No.', `There is no agent ${id}. Check the name, or create it.`];
    if (status === 'halted')
      return ['bad', 'No.', `${id} has ended for good, so nothing can reach it or leave it.`];
  }
  return undefined;
}

function judgeRoute(sessions: Session[], bar: Bar | undefined): Verdict {
  const conditions = new Set(sessions.map(conditionOf));
  const barred = bar ? ' The pair is barred only from opening another.' : '';
  if (conditions.has('active')) return ['good', 'Yes.', `The pair has an active session.${barred}`];
  if (conditions.has('held')) return ['held', 'Held.', 'One of the two is suspended, so mail waits.'];
  if (conditions.has('deviceless'))
    return ['waiting', 'Not yet.', 'Mail is parked until the recipient registers a device.'];
  if (conditions.has('unapproved'))
    return ['urgent', 'Not yet.', 'Mail is parked until you approve the session.'];
  if (bar)
    return ['bad', 'No.', `The pair is barred with ${bar.code}, until an owner opens or approves a session.`];
  return ['quiet', 'Not yet.', 'The next allowed message opens one.'];
}

export function RouteVerdict(pair: Pair): VNode {
  const live = useLive(
    (api) =>
      Promise.all([
        recentSessions(api, { from: pair.from, to: pair.to }),
        everything(api, 'listBars'),
        // Not `getAgent`, which would log a refusal for an unknown name at each refresh.
        everything(api, 'listAgents'),
      ]),
    [pair.from, pair.to],
  );
  return (
    <Panel title="Is there a route now?">
      <Loaded live={live}>
        {([{ items }, bars, agents]) => {
          const parties = agents.filter(({ id }) => id === pair.from || id === pair.to);
          const [tone, answer, why] =
            judgeParties(pair, parties) ??
            judgeRoute(
              items,
              bars.find((bar) => isUnder(pair, bar)),
            );
          return (
            <>
              <p class={`notice ${tone}`}>
                <strong>{answer}</strong> {why}
              </p>
              {parties.map(
                (agent) => agent.status !== 'active' && <WhyInactive key={agent.id} agent={agent} />,
              )}
              {items.length > 0 && <SessionTable sessions={items} pageRows={SESSIONS_SHOWN} />}
            </>
          );
        }}
      </Loaded>
    </Panel>
  );
}
