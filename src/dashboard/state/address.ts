import { useState } from 'preact/hooks';
import { useListener } from './listener.ts';

export type Query = Partial<Record<string, string>>;

/** `#/sessions/ID?state=failed`. Filters live here, so that a view can be pasted to a colleague. */
export interface Address {
  section: string;
  id: string;
  query: Query;
}

function current(): Address {
  const [, section = '', id = '', search = ''] = /^#\/([^/?]*)\/?([^?]*)\??(.*)$/.exec(location.hash) ?? [];
  // Ids are letters, digits and a little punctuation, so they need no decoding.
  return { section, id, query: Object.fromEntries(new URLSearchParams(search)) };
}

const CREDENTIAL = /lh_([a-z]+)_ws_[0-9a-f]*\.?(\S*)|whsec_\S+|\S*[0-9a-f]{64}\.[0-9a-f]{32}/gi;

/** An address is kept in the history and passed around. A pasted key becomes its holder, which is what finds it. */
export const withoutSecrets = (text: string): string =>
  text.replace(CREDENTIAL, (_, kind?: string, rest: string = '') =>
    kind === 'owner' ? kind : (/^(.+)\.[0-9a-f]{64}\.[0-9a-f]{32}/.exec(rest)?.[1] ?? 'secret'),
  );

export function href(path: string, query: Partial<Record<string, string | null>> = {}): string {
  const given = Object.entries(query).flatMap(([name, value]) =>
    value ? [[name, withoutSecrets(value)]] : [],
  );
  return `#/${path}${given.length > 0 ? `?${new URLSearchParams(given)}` : ''}`;
}

/** The present address with some filters changed. An empty value removes one. Another filter starts a list again. */
export function hrefWith(change: Query): string {
  const { section, id, query } = current();
  return href(id ? `${section}/${id}` : section, {
    ...query,
    after: 'sort' in change ? query.after : '',
    ...change,
  });
}

/** The value of one filter. The page is drawn again whenever the address changes. */
export const queryValue = (name: string): string => current().query[name] ?? '';

/** Changes filters without adding to the history. */
export function setQuery(change: Query): void {
  history.replaceState(null, '', hrefWith(change));
  dispatchEvent(new Event('hashchange'));
}

export function useAddress(): Address {
  const [address, setAddress] = useState(current);
  useListener(window, 'hashchange', () => setAddress(current()));
  return address;
}

/** A value from the address, if it is one of the options. */
export const oneOf = <T extends string>(options: readonly T[], value: string | undefined): T | undefined =>
  options.find((option) => option === value);
