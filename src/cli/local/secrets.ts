import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { appendFile, chmod } from 'node:fs/promises';
import { resolve } from 'node:path';
import { parseEnv } from 'node:util';
import type { Command } from 'commander';
import type { Context } from '../context.ts';
import type { Host } from '../host.ts';
import { readText } from '../text-file.ts';

export const DEV_VARS = '.dev.vars';
export const SECRETS = ['ADMIN_KEY', 'SIGNING_SECRET'] as const;
export const SETTINGS = [
  'SIGNING_SECRET_PREVIOUS',
  'AGENT_RATE_LIMIT',
  'AUDIT_DAYS',
  'OBJECT_GB',
  'MCP_ALLOWED_ORIGINS',
];
export const OWNER_ONLY = 0o600;

type Variables = Record<string, string>;

export const newSecret = (): string => randomBytes(32).toString('hex');

/** An empty value counts as none, as in a copy of `.dev.vars.example`. */
const known = (variables: Partial<Variables>): Variables =>
  Object.fromEntries(
    [...SECRETS, ...SETTINGS].flatMap((name) => (variables[name] ? [[name, variables[name]]] : [])),
  );

/** Reads a file of variables, and adds to it each secret that neither it nor `given` has. */
export async function ensureSecrets(
  host: Host,
  file: string,
  given: Variables = {},
): Promise<{ variables: Variables; made: string[] }> {
  const path = resolve(host.cwd, file);
  const text = existsSync(path) ? await readText(host, file) : '';
  const variables = { ...known(parseEnv(text)), ...given };
  const made = SECRETS.filter((name) => !variables[name]);
  if (made.length === 0) return { variables, made };

  const lines = made.map((name) => `${name}=${(variables[name] = newSecret())}\n`);
  if (text !== '' && !text.endsWith('\n')) lines.unshift('\n');
  if (existsSync(path)) await chmod(path, OWNER_ONLY);
  await appendFile(path, lines.join(''), { mode: OWNER_ONLY });
  return { variables, made };
}

/** The local server's secrets and settings: from the environment, else from `.dev.vars`. */
export const localVariables = (host: Host): ReturnType<typeof ensureSecrets> =>
  ensureSecrets(host, DEV_VARS, known(host.env));

export function addSecrets(program: Command, context: Context): void {
  program
    .command('secrets')
    .description(
      `Make ${SECRETS.join(' and ')} in a file that only you can read. It keeps those that are there`,
    )
    .summary('Make the two secrets, in a file')
    .argument('[file]', 'where to keep them', DEV_VARS)
    .action(async (file: string) => {
      const { made } = await ensureSecrets(context.host, file);
      context.terminal.show({ file, made }, [
        made.length > 0 ? `Made ${made.join(' and ')} in ${file}.` : `${file} has its secrets.`,
      ]);
    });
}
