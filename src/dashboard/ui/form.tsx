import type { ComponentChildren, VNode } from 'preact';
import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { type Client, LeaseholdError } from '../../client/index.ts';
import { type Blame, faultsIn, isAbout } from '../model/faults.ts';
import { useApi } from '../state/api.ts';
import { refreshAll } from '../state/live.ts';
import { CloseButton, Dialog } from './dialog.tsx';
import { Refused } from './fields.tsx';
import { Problem } from './loaded.tsx';
import { Values } from './values.ts';

export { Check, Checks, Control, Field, Lines, Select, TimeField } from './fields.tsx';
export type { Values };

interface FormProps {
  onSubmit: (values: Values, form: HTMLFormElement) => unknown;
  /** Why it was last refused. What concerns one field is written beside that field. */
  error?: unknown;
  blame?: Blame;
  /** What follows the fields and any other problem, such as the buttons. */
  footer?: ComponentChildren;
  children: ComponentChildren;
  look?: string;
}

/** Whether all that the refusal says stands beside the form's fields. */
function isShownIn(form: HTMLFormElement | null, error: unknown, blame: Blame): boolean {
  const fields = [...(form?.querySelectorAll<HTMLElement>('.field') ?? [])];
  const names = fields.map(({ dataset }) => dataset.name ?? '');
  const faults = faultsIn(error);
  if (faults.length > 0) return faults.every((fault) => names.some((name) => isAbout(fault, name)));
  return error instanceof LeaseholdError && names.some((name) => name === blame[error.code]);
}

export function Form({ onSubmit, error, blame = {}, footer, children, look }: FormProps): VNode {
  const form = useRef<HTMLFormElement>(null);
  const atFirst = useRef(new FormData());
  useLayoutEffect(() => void (atFirst.current = new FormData(form.current ?? undefined)), []);
  // Not a layout effect: the fields hear of the error only after this has been drawn.
  useEffect(() => {
    const invalid = '[aria-invalid=true]:not([role=group]), [aria-invalid=true] input';
    form.current?.querySelector<HTMLElement>(invalid)?.focus();
    form.current?.querySelector('[role=alert]')?.scrollIntoView({ block: 'nearest' });
  }, [error]);
  return (
    <form
      ref={form}
      class={look}
      onSubmit={(event) => {
        event.preventDefault();
        onSubmit(new Values(new FormData(event.currentTarget), atFirst.current), event.currentTarget);
      }}
    >
      <Refused.Provider value={{ error, blame }}>{children}</Refused.Provider>
      {error !== undefined && !isShownIn(form.current, error, blame) && <Problem error={error} />}
      {footer}
    </form>
  );
}

interface FormDialogProps {
  title: string;
  verb: string;
  /** The dialog shows what this returns until Done is pressed, or closes if it returns nothing. */
  submit: (api: Client, values: Values) => Promise<VNode | void>;
  /** Set if submitting the same values twice does what once does. A lost answer can then be asked for again. */
  isRepeatable?: boolean;
  /** What to do after a lost answer otherwise. */
  ifLost?: string;
  blame?: Blame;
  children: ComponentChildren;
}

interface Progress {
  isBusy?: boolean;
  error?: unknown;
  /** What was submitted, once an answer to it has been lost. */
  inDoubt?: Values;
  result?: VNode;
}

/** It stays open from the submission until its result has been seen, since that may be a key which is shown once. */
export function FormDialog(props: FormDialogProps): VNode {
  const { title, verb, submit, isRepeatable, blame, children } = props;
  const { ifLost = 'Close this and look before you try again.' } = props;
  const api = useApi();
  const [{ isBusy, error, inDoubt, result }, setProgress] = useState<Progress>({});
  const maySubmit = !inDoubt || isRepeatable;
  async function onSubmit(typed: Values, form: HTMLFormElement): Promise<void> {
    if (isBusy || !maySubmit) return;
    const values = inDoubt ?? typed;
    setProgress({ isBusy: true, inDoubt });
    try {
      const answer = await submit(api, values);
      if (answer) setProgress({ result: answer });
      else form.closest('dialog')?.close('done');
    } catch (thrown) {
      const isOpenQuestion =
        thrown instanceof LeaseholdError && (thrown.inDoubt || (inDoubt && thrown.retryable));
      setProgress({ error: thrown, inDoubt: isOpenQuestion ? values : undefined });
    }
    refreshAll();
  }
  const footer = (
    <>
      {inDoubt && !isBusy && (
        <Focused look="notice urgent">
          It may or may not have taken effect. {isRepeatable ? 'Trying again cannot do it twice.' : ifLost}
        </Focused>
      )}
      <footer>
        <CloseButton isDisabled={isBusy}>{inDoubt ? 'Close' : 'Cancel'}</CloseButton>
        {maySubmit && (
          <button class="primary" aria-disabled={isBusy}>
            {isBusy ? 'Working…' : inDoubt ? 'Try again' : verb}
          </button>
        )}
      </footer>
    </>
  );
  return (
    <Dialog title={title} isHeld={isBusy || result !== undefined}>
      {result ? (
        <Focused look="stack">
          {result}
          <footer>
            <CloseButton>Done</CloseButton>
          </footer>
        </Focused>
      ) : (
        <Form look="stack" onSubmit={onSubmit} error={error} blame={blame} footer={footer}>
          <fieldset class="stack" disabled={inDoubt !== undefined}>
            {children}
          </fieldset>
        </Form>
      )}
    </Dialog>
  );
}

/** Takes the focus as it appears, or gives it to an `autofocus` inside. On Done, one Enter too many would dismiss it. */
function Focused({ look, children }: { look: string; children: ComponentChildren }): VNode {
  const box = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => (box.current?.querySelector<HTMLElement>('[autofocus]') ?? box.current)?.focus(), []);
  return (
    <div ref={box} class={look} tabindex={-1}>
      {children}
    </div>
  );
}
