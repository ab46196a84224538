import type { VNode } from 'preact';
import type { Bar, Input, Output, Session } from '../../client/index.ts';
import { DEFAULT_PURPOSE } from '../../contract/grants.ts';
import { conditionOf, isUnder, type Pair } from '../model/sessions.ts';
import { everything, recentSessions } from '../state/lists.ts';
import { useLive } from '../state/live.ts';
import type { Tone } from '../ui/badge.tsx';
import { Loaded } from '../ui/loaded.tsx';
import { Panel } from '../ui/page.tsx';
import { type Columns, Table } from '../ui/table.tsx';
import { Foreign, GrantLink } from '../ui/text.tsx';
import { SessionTable } from './sessions.tsx';

const SESSIONS_SHOWN = 5;

const CONSIDERED: Columns<Output<'explain'>['considered'][number]> = {
  'Grant considered': ({ grantId }) => <GrantLink id={grantId} />,
  'What stops it': ({ refusal }) =>
    refusal ? (
      <span>
        <code>{refusal.code}</code> <Foreign text={refusal.message} />
      </span>
    ) : (
      'Nothing'
    ),
};

export function AuthorityVerdict({ question }: { question: Input<'explain'> }): VNode {
  const live = useLive((api) => api.explain(question), [question]);
  const about = (
    <>
      For a new turn with the purpose “<Foreign text={question.purpose ?? DEFAULT_PURPOSE} />
      ”. A turn that is already open keeps the grants that it began with.
    </>
  );
  return (
    <Panel title="Is it allowed now?" about={about}>
      <Loaded live={live}>
        {({ grantId, refusal, considered }) => (
          <>
            <div class={`notice ${refusal ? 'bad' : 'good'}`}>
              {refusal ? (
                <>
                  <p>
                    <strong>No.</strong> <Foreign text={refusal.message} /> <code>{refusal.code}</code>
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
              columns={CONSIDERED}
              rowKey="grantId"
              empty={<p class="footnote">No grant of this agent comes close.</p>}
            />
          </>
        )}
      </Loaded>
    </Panel>
  );
}

function judgeRoute(sessions: Session[], bar: Bar | undefined): [Tone, string, string] {
  const conditions = new Set(sessions.map(conditionOf));
  if (conditions.has('active')) return ['good', 'Yes.', 'The pair has an active session.'];
  if (conditions.has('held')) return ['held', 'Held.', 'One of the two is suspended, so mail waits.'];
  if (conditions.has('deviceless'))
    return ['waiting', 'Not yet.', 'Mail is parked until the recipient registers a device.'];
  if (conditions.has('unapproved'))
    return ['urgent', 'Not yet.', 'Mail is parked until you approve the session.'];
  if (bar)
    return ['bad', 'No.', `The pair is barred with ${bar.code}, until an owner opens or approves a session.`];
  return [
    'quiet',
    'Not yet.',
    'The next allowed message opens one, if the recipient exists and is not halted.',
  ];
}

export function RouteVerdict(pair: Pair): VNode {
  const live = useLive(
    (api) =>
      Promise.all([recentSessions(api, { from: pair.from, to: pair.to }), everything(api, 'listBars')]),
    [pair.from, pair.to],
  );
  return (
    <Panel title="Is there a route now?">
      <Loaded live={live}>
        {([{ items }, bars]) => {
          const [tone, answer, why] = judgeRoute(
            items,
            bars.find((bar) => isUnder(pair, bar)),
          );
          return (
            <>
              <p class={`notice ${tone}`}>
                <strong>{answer}</strong> {why}
              </p>
              {items.length > 0 && <SessionTable sessions={items} pageRows={SESSIONS_SHOWN} />}
            </>
          );
        }}
      </Loaded>
    </Panel>
  );
}
