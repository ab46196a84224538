import { createContext } from 'preact';
import { useContext } from 'preact/hooks';
import { type Client, createClient, type Output } from '../../client/index.ts';

const TIMEOUT_SECONDS = 20;

export interface Owner {
  api: Client;
  workspace: Output<'getWorkspace'>;
}

export const OwnerContext = createContext<Owner | null>(null);

export function useOwner(): Owner {
  const owner = useContext(OwnerContext);
  if (!owner) throw new Error('Nobody is signed in.');
  return owner;
}

export const useApi = (): Client => useOwner().api;

/** A client of the service that served this page. It never retries: the pages show a failure, and ask again. */
export function connect(key: string, onKeyRefused: () => void): Client {
  return createClient({
    url: location.origin,
    credential: key,
    retries: 0,
    timeoutSeconds: TIMEOUT_SECONDS,
    async fetch(url, init) {
      const response = await fetch(url, { ...init, cache: 'no-store' });
      if (response.status === 401) onKeyRefused();
      return response;
    },
  });
}
