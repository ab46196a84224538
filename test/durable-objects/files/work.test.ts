import { afterEach, beforeEach, expect, it, vi } from 'vitest';
import { Work } from '../../../durable-objects/files/work-limit.ts';
import { LIMITS } from '../../../src/contract/limits.ts';
import { intercept } from '../../support/faults.ts';
import { as, can, env, refused, turnOf } from '../../support/world.ts';
import { found, library, shelve, words } from './support.ts';

const { AGENT_RATE_LIMIT } = env;
const BLANK_MIB = ' '.repeat(LIMITS.fileBytes);
let nowMs = 0;

// At this rate a family's burst weighs 200. The clock stands still, and what is held back is only noted.
beforeEach(() => {
  env.AGENT_RATE_LIMIT = 10;
  nowMs = Date.now();
  vi.spyOn(Date, 'now').mockImplementation(() => nowMs);
});
afterEach(() => void (env.AGENT_RATE_LIMIT = AGENT_RATE_LIMIT));

const withoutHolding = () => intercept(Work, 'payOff', () => undefined);

it('the rate limit weighs a write by its size, for a whole family, and spares all others', async () => {
  withoutHolding();
  const w = await library({ note: 'tea' });
  const [busy, other] = [
    await w.agent('busy', can('files', '*'), can('agents', 'spawn')),
    await w.agent('other', can('files', '*')),
  ];
  const child = as((await busy.createAgent({ id: 'child' })).key);
  await w.grant('busy.child', [can('files', '*')]);
  await busy.putFile({ path: 'a', content: BLANK_MIB });
  await child.putFile({ path: 'b', content: BLANK_MIB });

  const { details } = await refused(busy.putFile({ path: 'c', content: BLANK_MIB }), 'rate_limited');
  expect(details.retryAfterMs).toBe(5600);
  await refused(child.putFile({ path: 'c', content: 'small' }), 'rate_limited');
  await refused(child.getFile({ path: 'note' }), 'rate_limited');
  await refused(child.deleteFile({ path: 'note' }), 'rate_limited');
  await refused(child.listFiles(), 'rate_limited');
  await refused(child.search({ query: 'tea' }), 'rate_limited');
  await busy.getReach();
  for (const spared of [w, other]) expect(await found(spared, 'tea')).toEqual(['note']);
  nowMs += 5600;
  expect(await found(busy, 'tea')).toEqual(['note']);
});

it('a program that writes one file after another is slowed, and never refused', async () => {
  env.AGENT_RATE_LIMIT = 50;
  const w = await library();
  const writer = await w.agent('writer', can('files', '*'));
  const [startMs, wait] = [nowMs, scheduler.wait.bind(scheduler)];
  vi.spyOn(scheduler, 'wait').mockImplementation((ms) => wait(ms > 100 ? ((nowMs += ms), 0) : ms));
  for (let n = 0; n < 10; n++) await writer.putFile({ path: `${n}`, content: BLANK_MIB });
  expect(nowMs - startMs).toBe(((10 * 128 - 1000) / 50) * 1000);
});

it('the rate limit weighs a search by what it goes through, and nothing out of reach counts', async () => {
  const w = await library({ 'Small/a': 'w1' });
  await shelve(w.object, 100, (n) => [`Large/${n}`, words(30, '')]);
  async function searchesUntilRefused(root: string, query: string) {
    const turn = await turnOf(await w.agent(root, can(`files/${root}`, 'search')));
    let served = 0;
    for (; served < 10; served++) if (!(await found(turn, query).catch(() => null))) break;
    return served;
  }
  expect(await searchesUntilRefused('Large', words(30, ''))).toBe(4);
  expect(await searchesUntilRefused('Small', 'w1')).toBe(10);
});

it('a search hands over no file that is forgotten while it runs', async () => {
  const w = await library({ 'A/1': 'tea tea', 'B/1': 'tea and cake' });
  const turn = await turnOf(await w.agent('reader', can('files', 'search')));
  let snippets = 0;
  intercept(Work, 'step', async (_, __, [weight]) => {
    if (weight >= 0.5 && ++snippets === 2) await w.forget({ path: 'A' });
  });
  expect(await found(turn, 'tea')).toEqual(['B/1']);
  expect(snippets).toBe(2);
});
