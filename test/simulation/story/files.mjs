import { anyTurn, reaches } from './turns.mjs';

export const PATHS = ['plans/q1', 'plans/q2', 'plans/old/q1', 'notes/today', 'notes/monday', 'notes-2/today'];

/** A path, and someone to do this to it. */
async function choose(scene, action, turn) {
  const isFit = (each, path) => reaches(each, `files/${path}`, action);
  const path = scene.random.pick(PATHS.filter((each) => !turn || isFit(turn, each))) ?? PATHS[0];
  return { path, turn: turn ?? (await anyTurn(scene, (each) => isFit(each, path))) };
}

const noteRead = (turn, path) => (turn.paths ??= []).push(path);

/** Each version has a word of its own, by which it is known wherever it turns up. */
export async function putFile(scene, writer = undefined) {
  const { path, turn } = await choose(scene, 'write', writer ?? scene.random.maybe(0.5, scene.owner));
  if (turn) await scene.use('putFile', turn, { path, content: `draft ${scene.name('version')}` });
}

export async function getFile(scene, reader = undefined) {
  const { path, turn } = await choose(scene, 'read', reader);
  if (turn && (await scene.use('getFile', turn, { path })).ok) noteRead(turn, path);
}

export async function deleteFile(scene) {
  const { path, turn } = await choose(scene, 'delete');
  if (turn) await scene.use('deleteFile', turn, { path });
}

export async function search(scene, reader = undefined) {
  const { path, turn } = await choose(scene, 'search', reader);
  if (!turn) return;
  const roots = scene.random.maybe(0.6, [path]);
  const { body } = await scene.use('search', turn, { query: 'draft', roots, limit: 2 });
  for (const hit of body.items ?? []) noteRead(turn, hit.path);
}
