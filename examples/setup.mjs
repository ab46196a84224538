// What every example begins with: where the server is, and a workspace of its own to play in.
import { existsSync, readFileSync } from 'node:fs';
import { createClient } from 'leasehold/client';

export const url = process.env.LEASEHOLD_URL || 'http://127.0.0.1:8787';

/** A client that holds this key or token. */
export const connect = (credential) => createClient({ url, credential });

/** Creates a workspace, and returns a client that holds its owner key. */
export async function createWorkspace(name) {
  try {
    const { ownerKey } = await connect(adminKey()).createWorkspace({ name }, { retries: 1 });
    return connect(ownerKey);
  } catch (error) {
    console.error(`Could not create a workspace. ${error.message}`);
    console.error('Run "npm start" in another terminal, or set LEASEHOLD_URL and ADMIN_KEY.');
    process.exit(1);
  }
}

/** `npm start` keeps the local server's secrets in .dev.vars. */
function adminKey() {
  if (process.env.ADMIN_KEY) return process.env.ADMIN_KEY;
  const file = new URL('../.dev.vars', import.meta.url);
  const secrets = existsSync(file) ? readFileSync(file, 'utf8') : '';
  return /^ADMIN_KEY\s*=\s*(["']?)(.*?)\1\s*$/m.exec(secrets)?.[2];
}
