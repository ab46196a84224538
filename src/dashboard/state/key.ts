import { storedValue } from './storage.ts';

/** The owner key lasts as long as the tab does. */
export const storedKey = storedValue('sessionStorage', 'leasehold.key');

/** Any other secret that is pasted by mistake is never sent. */
export const looksLikeOwnerKey = (key: string): boolean => /^lh_owner_[\x21-\x7e]+$/.test(key);

/** Stores the key of a sign-in link, `/#key=...`, and takes it out of the address and the tab's history. */
export function takeKeyFromAddress(): boolean {
  if (!location.hash.startsWith('#key=')) return false;
  storedKey.set(new URLSearchParams(location.hash.slice(1)).get('key'));
  history.replaceState(null, '', '#/');
  return true;
}
