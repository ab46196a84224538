import type { VNode } from 'preact';
import { Field, Form } from '../ui/form.tsx';
import { Loading, Problem } from '../ui/loaded.tsx';
import { Page } from '../ui/page.tsx';

interface Props {
  /** A key that has been neither accepted nor refused. */
  pendingKey: string | null;
  error: unknown;
  onKey: (key: string) => void;
}

export function SignIn({ pendingKey, error, onKey }: Props): VNode {
  if (pendingKey !== null && error === undefined) return <Loading what="Signing in" />;
  return (
    <main class="sign-in">
      <div class="brand">
        <img src="/icon.svg" alt="" width="28" height="28" /> Leasehold
      </div>
      <Page title="Sign in" about="The key stays in this tab, and is forgotten when the tab closes.">
        <Form look="stack" onSubmit={(values) => onKey(values.text('key'))}>
          <Field
            label="Owner key"
            name="key"
            type="password"
            placeholder="lh_owner_…"
            defaultValue={pendingKey ?? ''}
            required
            autofocus
          />
          {error !== undefined && <Problem error={error} />}
          <button class="primary">Sign in</button>
        </Form>
        <p class="muted">
          An owner key is shown once, when its workspace is created. On your own machine,{' '}
          <code>npm start</code> prints a link that signs you in.
        </p>
      </Page>
    </main>
  );
}
