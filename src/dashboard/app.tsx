import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { SignIn } from './pages/sign-in.tsx';
import { Shell } from './shell.tsx';
import { connect, type Owner, OwnerContext } from './state/api.ts';
import { looksLikeOwnerKey, storedKey, takeKeyFromAddress } from './state/key.ts';
import { useListener } from './state/listener.ts';
import { DialogHost } from './ui/dialog.tsx';

const NOT_AN_OWNER_KEY = new Error('That is not an owner key. Those start with lh_owner_.');
const KEY_REFUSED = new Error(
  'The service does not accept that key. It is mistyped, revoked, or from another deployment.',
);

/** A new object for each try, so that the same key can be tried again. */
interface Attempt {
  key: string | null;
  error?: unknown;
}

export function App(): VNode {
  const [attempt, setAttempt] = useState<Attempt>({ key: storedKey.get() });
  const [answer, setAnswer] = useState<{ to: Attempt; owner?: Owner; error?: unknown }>();

  function tryKey(key: string | null, error?: unknown): void {
    storedKey.set(key);
    setAttempt({ key, error });
  }

  // A sign-in link may also be pasted into a tab that is already open. Capturing takes it before any page.
  useListener(window, 'hashchange', () => takeKeyFromAddress() && tryKey(storedKey.get()), true);

  useEffect(() => {
    if (attempt.key === null) return;
    if (!looksLikeOwnerKey(attempt.key)) return tryKey(null, NOT_AN_OWNER_KEY);
    let isCurrent = true;
    const api = connect(attempt.key, () => isCurrent && tryKey(null, KEY_REFUSED));
    api.getWorkspace({}).then(
      (workspace) => isCurrent && setAnswer({ to: attempt, owner: { api, workspace } }),
      (error: unknown) => isCurrent && setAnswer({ to: attempt, error }),
    );
    return () => void (isCurrent = false);
  }, [attempt]);

  const { owner, error = attempt.error } = answer?.to === attempt ? answer : {};
  if (!owner) return <SignIn pendingKey={attempt.key} error={error} onKey={tryKey} />;
  return (
    <OwnerContext.Provider value={owner}>
      <DialogHost>
        <Shell onSignOut={() => tryKey(null)} />
      </DialogHost>
    </OwnerContext.Provider>
  );
}
