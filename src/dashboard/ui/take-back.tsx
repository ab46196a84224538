import type { ComponentChildren, VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { type Client, LeaseholdError, LIMITS } from '../../client/index.ts';
import { count } from '../model/format.ts';
import { useApi } from '../state/api.ts';
import { refreshAll, useLive } from '../state/live.ts';
import { Closable, CloseButton, Dialog } from './dialog.tsx';
import { Field, Form, type Values } from './form.tsx';
import { Loading, Problem } from './loaded.tsx';

const REPEAT_MS = { first: 500, most: 5000 };

export interface Outcome {
  complete: boolean;
  /** Calls to upstreams that it took back in flight. */
  calls?: number;
  report: ComponentChildren;
}

interface Props {
  title: string;
  verb: string;
  /** What it would affect, as things stand. */
  preview?: (api: Client) => Promise<ComponentChildren>;
  /** Called again until it is complete, so it must be harmless to repeat. */
  act: (api: Client, values: Values) => Promise<Outcome>;
  look?: 'danger' | 'primary';
  children?: ComponentChildren;
}

interface Progress {
  outcome?: Outcome;
  error?: unknown;
  /** Set once the service has refused for good. */
  isRefused?: boolean;
}

/** Acts on the submitted form, and repeats that until every object has committed or the dialog closes. */
function useUntilComplete(act: Props['act'], submitted: Values | undefined): Progress {
  const api = useApi();
  const [progress, setProgress] = useState<Progress>({});
  useEffect(() => {
    if (!submitted) return;
    let isOpen = true;
    async function attempt(values: Values, pauseMs: number): Promise<void> {
      const next: Progress = await act(api, values).then(
        (outcome) => ({ outcome }),
        (error: unknown) => ({ error, isRefused: !(error instanceof LeaseholdError && error.retryable) }),
      );
      setProgress(({ outcome }) => ({ outcome, ...next }));
      refreshAll();
      if (next.outcome?.complete || next.isRefused) return;
      setTimeout(() => isOpen && void attempt(values, Math.min(2 * pauseMs, REPEAT_MS.most)), pauseMs);
    }
    setProgress({});
    void attempt(submitted, REPEAT_MS.first);
    return () => void (isOpen = false);
  }, [submitted]);
  return progress;
}

/** Says first what an action will affect, and afterwards what it did. */
export function TakeBack({ title, verb, preview, act, look = 'danger', children }: Props): VNode {
  const affected = useLive(async (api) => (await preview?.(api)) ?? null, [], 'once');
  const [submitted, setSubmitted] = useState<Values>();
  const { outcome, error, isRefused } = useUntilComplete(act, submitted);
  const isReading = affected.data === undefined && affected.error === undefined;
  const isWorking = submitted !== undefined && !isRefused;
  const problem = error !== undefined && (
    <Problem error={error}>
      {!isRefused && <p>It may or may not have taken effect. Trying again while this stays open.</p>}
    </Problem>
  );
  const footer = (
    <>
      {!isRefused && problem}
      <footer>
        <CloseButton takesFocus>{isWorking ? 'Close' : 'Cancel'}</CloseButton>
        <button class={`solid ${look}`} disabled={isReading} aria-disabled={isWorking}>
          {isWorking ? 'Working…' : verb}
        </button>
      </footer>
    </>
  );
  return (
    <Dialog title={title}>
      {outcome ? (
        <Closable>
          <p class={`notice ${outcome.complete ? 'good' : 'urgent'}`} role="status">
            <strong>{outcome.complete ? 'Complete.' : 'Not complete yet.'}</strong>{' '}
            {outcome.complete
              ? 'Every part of the service has committed it.'
              : 'Some of it may still be running, and the figures may rise. The service finishes the job even if you close this.'}
          </p>
          {outcome.calls ? (
            <p class="notice urgent">
              Took back {count(outcome.calls, 'call')} in flight, which had left and may have run.
            </p>
          ) : null}
          {outcome.report}
          {problem}
        </Closable>
      ) : (
        <Form
          look="stack"
          onSubmit={(values) => !isWorking && setSubmitted(values)}
          error={isRefused ? error : undefined}
          footer={footer}
        >
          {isReading ? <Loading what="Working out what this affects" /> : affected.data}
          {affected.error !== undefined && (
            // In an outage, being able to stop something matters more than its preview.
            <Problem error={affected.error}>
              <p>What this affects could not be read. You can still go ahead.</p>
            </Problem>
          )}
          {children}
        </Form>
      )}
    </Dialog>
  );
}

export const Reason = (): VNode => (
  <Field label="Reason (optional)" name="reason" maxLength={LIMITS.noteChars} hint="Kept in the audit log." />
);
