import type { VNode } from 'preact';
import type { RefusalKind } from '../../client/index.ts';
import { Action } from '../../contract/capabilities.ts';
import { Refusal, REFUSALS } from '../../contract/refusals.ts';
import { Events, toneOfKind } from '../parts/events.tsx';
import { AuthorityVerdict, RouteVerdict } from '../parts/verdicts.tsx';
import { href, oneOf, type Query } from '../state/address.ts';
import { Badge } from '../ui/badge.tsx';
import { Field, Form } from '../ui/form.tsx';
import { Empty, Facts, Page, type PageProps, Panel } from '../ui/page.tsx';
import { Foreign, Moment, ShortId } from '../ui/text.tsx';

const ROWS = 15;

const MEANINGS: Record<RefusalKind, string> = {
  authority: 'The agent was not allowed to do this.',
  route: 'The agent was allowed, but its route was dead. No grant needs changing.',
  credential: 'Its key or token was no longer good, or was of the wrong kind.',
  flow: 'The request held text that was copied from an untrusted tool.',
  lineage: 'The run descends from a forgotten file, or its ancestry could not be proved.',
  request: 'The request was malformed, or named something that is not there.',
  limit: 'The request went past a limit.',
  unavailable: 'Something could not be reached. Nothing was revoked.',
};

export function WhyPage({ query }: PageProps): VNode {
  const { agent, resource, purpose } = query;
  const action = oneOf(Action.options, query.action);
  const recipient = action === 'send' && /^\/*messages\/(.+?)\/*$/.exec(resource ?? '')?.[1];
  return (
    <Page
      title="Why was this refused?"
      about="A message needs both a grant and a live route. Asking here spends nothing."
    >
      <Recorded query={query} />
      <Question key={JSON.stringify(query)} query={query} />
      {agent && resource && action && <AuthorityVerdict question={{ agent, resource, action, purpose }} />}
      {agent && recipient && (
        <RouteVerdict from={agent.toLowerCase()} to={recipient.replaceAll('/', '.').toLowerCase()} />
      )}
      <Panel title="Recent refusals">
        <Events
          filter={() => ({ outcome: 'refused' })}
          inputs={[]}
          rows={ROWS}
          empty={
            <Empty title="Nothing has been refused">
              Each refusal appears here within seconds, with a link that explains it.
            </Empty>
          }
        />
      </Panel>
    </Page>
  );
}

/** The refusal that the owner came from. Things may have changed since. */
function Recorded({ query: { code: given, at, cause, sessionId } }: { query: Query }): VNode | null {
  const code = oneOf(Refusal.shape.code.options, given);
  if (!code) return null;
  const { kind, hint } = REFUSALS[code];
  return (
    <Panel title="What happened then" about={MEANINGS[kind]}>
      <Facts
        of={{
          'Refused with': (
            <>
              <Badge tone={toneOfKind(kind)} label={kind} /> <code>{code}</code>
            </>
          ),
          Cause: cause && <Foreign text={cause} />,
          At: at && <Moment at={at} />,
          Session: sessionId && (
            <a href={href(`sessions/${sessionId}`)}>
              <ShortId id={sessionId} />
            </a>
          ),
          'The agent was told': hint,
        }}
      />
    </Panel>
  );
}

const Question = ({ query }: { query: Query }): VNode => (
  <Form
    look="panel question"
    onSubmit={(values) => {
      location.hash = href(
        'why',
        Object.fromEntries(
          ['agent', 'resource', 'action', 'purpose'].map((name) => [name, values.text(name)]),
        ),
      );
    }}
  >
    <Field label="Agent" name="agent" defaultValue={query.agent} placeholder="planner" required />
    <label class="field">
      <span>Action</span>
      <select name="action">
        {Action.options.map((action) => (
          <option selected={action === query.action}>{action}</option>
        ))}
      </select>
    </label>
    <Field
      label="Resource"
      name="resource"
      defaultValue={query.resource}
      placeholder="messages/reviewer"
      required
    />
    <Field label="Purpose" name="purpose" defaultValue={query.purpose} placeholder="general" />
    <button class="primary">Explain</button>
  </Form>
);
