import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { fieldError, hasCode } from '../../client/errors.ts';
import type { Client, Input, RefusalKind } from '../../client/index.ts';
import { Action } from '../../contract/capabilities.ts';
import { parseJson } from '../../contract/json.ts';
import { Refusal, REFUSALS } from '../../contract/refusals.ts';
import { Events, toneOfKind } from '../parts/events.tsx';
import { AuthorityVerdict, type Explained, RouteVerdict } from '../parts/verdicts.tsx';
import { href, oneOf, type Query } from '../state/address.ts';
import { everything } from '../state/lists.ts';
import { type Live, refreshAll, useLive } from '../state/live.ts';
import { Badge } from '../ui/badge.tsx';
import { Field, Form, Select, type Values } from '../ui/form.tsx';
import { Loaded } from '../ui/loaded.tsx';
import { Empty, Facts, Page, type PageProps, Panel } from '../ui/page.tsx';
import { Foreign, Moment, SessionIdLink } from '../ui/text.tsx';

const ROWS = 15;

const MEANINGS: Record<RefusalKind, string> = {
  authority: 'The agent was not allowed to do this.',
  route: 'The agent was allowed, but its route was dead. No grant needs changing.',
  credential: 'Its key or token was no longer good, or was of the wrong kind.',
  flow: 'The request held text that was copied from an untrusted tool.',
  lineage:
    'Its run was stopped, it descends from a reader of a forgotten file, or its ancestry could not be proved.',
  request: 'The request was malformed, or named something that is not there.',
  limit: 'The request went past a limit.',
  unavailable: 'Something could not be reached. Nothing was revoked.',
};

/** A refusal names its turn, and the event that opened the turn has its purpose. A bare key's request has no such event. */
async function purposeOf(api: Client, turnId: string | undefined): Promise<string | null> {
  if (!turnId) return null;
  const [opening] = (await api.listAudit({ turnId, type: 'turn.open', limit: 1 })).items;
  return typeof opening?.details.purpose === 'string' ? opening.details.purpose : null;
}

export function WhyPage({ query }: PageProps): VNode {
  const purpose = useLive((api) => purposeOf(api, query.turnId), [query.turnId], 'onDemand');
  return (
    <Page
      title="Why was this refused?"
      about="A message needs both a grant and a live route. Asking here spends nothing."
    >
      <RecordedRefusal query={query} />
      <Loaded live={purpose}>
        {(found) => <Explanation query={{ purpose: found ?? undefined, ...query }} />}
      </Loaded>
      <Panel title="Recent refusals">
        <Events
          filter={{ outcome: 'refused' }}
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

function argumentsIn(text: string): Input<'explain'>['arguments'] {
  try {
    return parseJson(text || '{}') as Input<'explain'>['arguments'];
  } catch {
    throw fieldError('arguments', 'must be JSON, such as {"amount": 250}');
  }
}

async function explain(api: Client, question: Input<'explain'>, args: string): Promise<Explained> {
  const answer = await api.explain({ ...question, arguments: argumentsIn(args) });
  const isAnyStopped = answer.considered.some(({ refusal }) => refusal);
  return {
    ...answer,
    grants: isAnyStopped ? await everything(api, 'listGrants', { subject: question.agent }) : [],
  };
}

function Explanation({ query }: { query: Query }): VNode {
  const { agent, resource, purpose, turnId } = query;
  const action = oneOf(Action.options, query.action);
  const question = agent && resource && action ? { agent, resource, action, purpose } : undefined;
  // Not in the address, which is kept and passed around.
  const [args, setArgs] = useState('');
  const live = useLive(async (api) => question && explain(api, question, args), [question, args]);
  const typo = hasCode(live.error, 'invalid_request', 'not_found') ? live.error : undefined;
  const recipient = action === 'send' && /^\/*messages\/(.+?)\/*$/.exec(resource ?? '')?.[1];
  return (
    <>
      {turnId && action && !purpose && (
        <p class="notice waiting">
          The log does not say what this request’s purpose was, as with any that is made with a bare agent
          key. If it named one, enter it below.
        </p>
      )}
      <Question query={query} error={typo} args={args} setArgs={setArgs} />
      {question && !typo && <AuthorityVerdict question={question} live={live as Live<Explained>} />}
      {agent && recipient && live.data && (
        <RouteVerdict from={agent.toLowerCase()} to={recipient.replaceAll('/', '.').toLowerCase()} />
      )}
    </>
  );
}

/** The refusal that the owner came from. Things may have changed since. */
function RecordedRefusal({ query: { code: given, at, cause, sessionId } }: { query: Query }): VNode | null {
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
          Session: sessionId && <SessionIdLink id={sessionId} />,
          'The agent was told': hint,
        }}
      />
    </Panel>
  );
}

function ask(values: Values): void {
  const fields = ['agent', 'resource', 'action', 'purpose'].map((name) => [name, values.text(name)] as const);
  const address = href('why', Object.fromEntries(fields));
  if (address === location.hash) refreshAll();
  else location.hash = address;
}

interface QuestionProps {
  query: Query;
  error: unknown;
  args: string;
  setArgs: (json: string) => void;
}

const Question = ({ query, error, args, setArgs }: QuestionProps): VNode => (
  <Form
    key={JSON.stringify(query)}
    look="panel question"
    onSubmit={(values) => {
      setArgs(values.text('arguments'));
      ask(values);
    }}
    error={error}
    blame={{ not_found: 'agent' }}
  >
    <Field label="Agent" name="agent" defaultValue={query.agent} placeholder="planner" required />
    <Select label="Action" name="action" of={Action.options} chosen={query.action} />
    <Field
      label="Resource"
      name="resource"
      defaultValue={query.resource}
      placeholder="messages/reviewer"
      required
    />
    <Field label="Purpose" name="purpose" defaultValue={query.purpose} placeholder="general" />
    <Field label="Arguments (JSON)" name="arguments" defaultValue={args} placeholder="{}" />
    <button class="primary">Explain</button>
  </Form>
);
