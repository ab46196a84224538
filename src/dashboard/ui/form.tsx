import type { ComponentChildren, InputHTMLAttributes, VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Client } from '../../client/index.ts';
import { useApi } from '../state/api.ts';
import { refreshAll } from '../state/live.ts';
import { CloseButton, Dialog, useShowDialog } from './dialog.tsx';
import { Problem } from './loaded.tsx';

/** What was typed into a form. An empty field reads as `undefined`. */
export class Values {
  readonly #data: FormData;

  constructor(form: HTMLFormElement) {
    this.#data = new FormData(form);
  }

  all(name: string): string[] {
    return this.#data.getAll(name).filter((value) => typeof value === 'string');
  }

  text(name: string): string {
    return this.all(name)[0]?.trim() ?? '';
  }

  optional(name: string): string | undefined {
    return this.text(name) || undefined;
  }

  has(name: string): boolean {
    return this.#data.has(name);
  }

  number(name: string): number | undefined {
    return this.text(name) ? Number(this.text(name)) : undefined;
  }

  time(name: string): string | undefined {
    return this.text(name) ? new Date(this.text(name)).toISOString() : undefined;
  }
}

export function Form(props: {
  onSubmit: (values: Values, form: HTMLFormElement) => unknown;
  children: ComponentChildren;
  look?: string;
}): VNode {
  return (
    <form
      class={props.look}
      onSubmit={(event) => {
        event.preventDefault();
        props.onSubmit(new Values(event.currentTarget), event.currentTarget);
      }}
    >
      {props.children}
    </form>
  );
}

type FieldProps = {
  label: string;
  name: string;
  hint?: string;
  type?: 'text' | 'number' | 'password' | 'url' | 'datetime-local';
} & Pick<
  InputHTMLAttributes,
  'required' | 'placeholder' | 'defaultValue' | 'min' | 'maxLength' | 'autofocus' | 'onInput'
>;

export function Field({ label, hint, ...input }: FieldProps): VNode {
  return (
    <label class="field">
      <span>{label}</span>
      <input autocomplete="off" autocapitalize="off" spellcheck={false} {...(input as InputHTMLAttributes)} />
      {hint && <small class="muted">{hint}</small>}
    </label>
  );
}

export function Check(props: { label: string; name: string; value?: string; isOn?: boolean }): VNode {
  return (
    <label class="check">
      <input type="checkbox" name={props.name} value={props.value ?? 'yes'} defaultChecked={props.isOn} />
      {props.label}
    </label>
  );
}

const Result = ({ children }: { children: ComponentChildren }): VNode => (
  <div class="stack">
    {children}
    <footer>
      <CloseButton takesFocus>Done</CloseButton>
    </footer>
  </div>
);

const LateResult = ({ title, children }: { title: string; children: VNode }): VNode => (
  <Dialog title={title}>
    <Result>
      <p role="status">The request had already been sent when you closed this, and it took effect.</p>
      {children}
    </Result>
  </Dialog>
);

interface FormDialogProps {
  title: string;
  verb: string;
  /** The dialog shows what this returns, or closes if it returns nothing. */
  submit: (api: Client, values: Values) => Promise<VNode | void>;
  children: ComponentChildren;
}

export function FormDialog({ title, verb, submit, children }: FormDialogProps): VNode {
  const api = useApi();
  const show = useShowDialog();
  const [state, setState] = useState<{ isBusy?: boolean; error?: unknown; result?: VNode }>({});
  async function onSubmit(values: Values, form: HTMLFormElement): Promise<void> {
    if (state.isBusy) return;
    setState({ isBusy: true });
    try {
      const result = await submit(api, values);
      if (!result) form.closest('dialog')?.close();
      else if (form.closest('dialog[open]') && form.isConnected) setState({ result });
      // Closing the dialog cannot call the request back, and its result may hold a secret that is shown only once.
      else show(<LateResult title={title}>{result}</LateResult>);
    } catch (error) {
      setState({ error });
    }
    refreshAll();
  }
  return (
    <Dialog title={title}>
      {state.result ? (
        <Result>{state.result}</Result>
      ) : (
        <Form look="stack" onSubmit={onSubmit}>
          {children}
          {state.error !== undefined && <Problem error={state.error} />}
          <footer>
            <CloseButton>{state.isBusy ? 'Close' : 'Cancel'}</CloseButton>
            <button class="primary" aria-disabled={state.isBusy}>
              {verb}
            </button>
          </footer>
        </Form>
      )}
    </Dialog>
  );
}
