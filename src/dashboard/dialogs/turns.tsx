import type { VNode } from 'preact';
import { TakeBack } from '../ui/take-back.tsx';
import { Foreign, RunLink } from '../ui/text.tsx';

export const CloseTurn = ({ id }: { id: string }): VNode => (
  <TakeBack
    title="Close a turn"
    verb="Close turn"
    preview={async (api) => {
      const { agent, purpose, status, traceId } = await api.getTurn({ id });
      if (status !== 'open') return <p>This turn has ended already: it is {status}.</p>;
      return (
        <p>
          This ends the turn that {agent} opened for “<Foreign text={purpose} />
          ”. The agent can open another, and mail that it sent is still delivered. To stop all of the work,
          stop its run, <RunLink id={traceId} />.
        </p>
      );
    }}
    act={async (api) => {
      const answer = await api.closeTurn({ id });
      return { ...answer, report: <p>The turn is {answer.status}.</p> };
    }}
  />
);

export const ClearSeen = ({ id }: { id: string }): VNode => (
  <TakeBack
    title={`Clear the untrusted text that ${id} has seen`}
    verb="Clear it"
    act={async (api) => {
      await api.clearSeen({ id });
      return {
        complete: true,
        report: <p>It is cleared. What {id} reads from now on is remembered again.</p>,
      };
    }}
  >
    <p>
      The service remembers for a day what untrusted tools return, so that a grant for trusted text can refuse
      copies of it. After this, {id} can pass on what it has read so far.
    </p>
  </TakeBack>
);
