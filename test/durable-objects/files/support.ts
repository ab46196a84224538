import { runInDurableObject } from 'cloudflare:test';
import { expect, vi } from 'vitest';
import { Files } from '../../../durable-objects/files/files.ts';
import { FileStore } from '../../../durable-objects/files/file-store.ts';
import type { Client } from '../../../src/client/index.ts';
import { toDocument } from '../../../src/search/document.ts';
import { intercept, sql, stubOf } from '../../support/faults.ts';
import { can, env, workspace } from '../../support/world.ts';

/** Everything but changing what is there. */
export const browse = (path: string) => can(`files/${path}`, 'list', 'read', 'search');

export async function store(client: Client, files: Record<string, string | Uint8Array>) {
  for (const [path, content] of Object.entries(files)) await client.putFile({ path, content });
}

/** A fresh workspace that holds these files, and its `Files` object. */
export async function library(files: Record<string, string | Uint8Array> = {}) {
  const owner = await workspace();
  await store(owner, files);
  return Object.assign(owner, { object: stubOf(env.FILES, owner.id) });
}

export const pathsOf = async (answer: Promise<{ items: { path: string }[] }>) =>
  (await answer).items.map(({ path }) => path);

export const found = async (client: Client, query: string, roots?: string[]) =>
  (await pathsOf(client.search({ query, roots, limit: 100 }))).sort();

export const textAt = async (client: Client, path: string) =>
  new TextDecoder().decode((await client.getFile({ path })).content);

/** Counts the calls that reach any `Files` object from now on. */
export function countCalls() {
  const counter = vi.fn();
  for (const method of ['put', 'get', 'remove', 'list', 'search', 'forget', 'prove'] as const) {
    intercept(Files, method, (proceed) => {
      counter();
      return proceed();
    });
  }
  return counter;
}

/** Throws away what a workspace's `Files` holds in memory. Stubs from before are broken by it. */
export async function restart(workspaceId: string) {
  const abort = runInDurableObject(stubOf(env.FILES, workspaceId), (_, state) => state.abort('a restart'));
  expect(await abort.then(() => 'still running', String)).toContain('a restart');
}

/** The tables, the index's own included, that hold this text anywhere. */
export async function tablesHolding(object: DurableObjectStub, text: string) {
  const tables = await sql(
    object,
    "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT GLOB '_cf_*'",
  );
  const holding = [];
  for (const { name } of tables) {
    const cells = (await sql(object, `SELECT * FROM ${String(name)}`)).flatMap((row) => Object.values(row));
    if (
      cells.some((cell) =>
        Buffer.from(cell instanceof ArrayBuffer ? new Uint8Array(cell) : String(cell)).includes(text),
      )
    )
      holding.push(name);
  }
  return holding;
}

/** This many distinct words, each with this ending. */
export const words = (count: number, ending: string) =>
  Array.from({ length: count }, (_, n) => `w${n}${ending}`).join(' ');

/** Adds many files at once to an object that has some, which is far quicker than a request for each. */
export const shelve = (
  object: DurableObjectStub,
  count: number,
  fileAt: (n: number) => [path: string, text: string],
) =>
  runInDurableObject(object, (instance) => {
    const { db } = instance as any;
    db.transaction(() => {
      for (let n = 0; n < count; n++) {
        const [path, text] = fileAt(n);
        new FileStore(db).add(
          { path, content: Buffer.from(text), sha256: '', document: toDocument(text) },
          0,
        );
      }
    });
  });
