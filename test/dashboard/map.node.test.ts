import fc from 'fast-check';
import { expect, test } from 'vitest';
import type { Session } from '../../src/client/index.ts';
import { graphOf, linksOf } from '../../src/dashboard/map/graph.ts';
import { layOut } from '../../src/dashboard/map/layout.ts';
import { BOX } from '../../src/dashboard/map/lines.ts';
import { endedWith } from '../../src/dashboard/model/sessions.ts';

const SEEDED = { seed: 20_300_131, numRuns: 100 };
const UNLIMITED = { agents: Infinity, agentsIfIdle: Infinity, links: Infinity };

const session = (from: string, to: string, rest: Partial<Session> = {}) =>
  ({
    id: `${from} ${to}`,
    from,
    to,
    status: 'active',
    approved: true,
    held: false,
    openedBy: 'agent',
    backlog: 0,
    createdAt: '2030-01-31T09:00:00.000Z',
    endedAt: null,
    ...rest,
  }) as Session;

const name = fc.nat(25).map((n) => `agent-${n}`);
const sessions = fc.array(
  fc.tuple(name, name, fc.nat(200)).map(([from, to, backlog]) => session(from, to, { backlog })),
  { minLength: 1, maxLength: 40, size: 'max' },
);

test('any graph is drawn whole, within bounds, with no box on another and no line behind one', () => {
  fc.assert(
    fc.property(sessions, fc.boolean(), (all, isNarrow) => {
      const graph = graphOf(linksOf(all), [], UNLIMITED);
      const { places, lines, width, height } = layOut(graph, isNarrow);
      expect([...places.keys()].sort()).toEqual(graph.agents);
      expect(lines).toHaveLength(new Set(all.map(({ id }) => id)).size);
      const boxes = [...places.values()];
      for (const box of boxes) {
        const touching = boxes.filter(
          ({ x, y }) => Math.abs(x - box.x) < BOX.width && Math.abs(y - box.y) < BOX.height,
        );
        expect(touching).toHaveLength(1);
        expect(box.x + BOX.width <= width && box.y >= 0 && box.y + BOX.height <= height).toBe(true);
      }
      for (const { link, label } of lines) {
        expect(Math.abs(places.get(link.from)!.x - places.get(link.to)!.x)).toBeLessThan(2 * BOX.width);
        expect(boxes.some(({ x }) => label.x > x && label.x < x + BOX.width)).toBe(false);
        expect(label.x).toBeLessThan(width);
      }
    }),
    SEEDED,
  );
});

test('agents keep their places as backlogs change', () => {
  const placesOf = (all: Session[]) => layOut(graphOf(linksOf(all), [], UNLIMITED), false).places;
  fc.assert(
    fc.property(sessions, (all) => {
      expect(placesOf(all.map((one) => ({ ...one, backlog: 0 })))).toEqual(placesOf(all));
    }),
    SEEDED,
  );
});

test('a full map keeps approvals and then the largest backlogs', () => {
  const links = linksOf([
    session('a', 'b'),
    session('a', 'c', { backlog: 5 }),
    session('a', 'd', { backlog: 500 }),
    session('a', 'e', { status: 'pending', approved: false }),
  ]);
  expect(graphOf(links, [], { agents: 3, agentsIfIdle: 3, links: 9 }).agents).toEqual(['a', 'd', 'e']);
  expect(graphOf(links, [], { agents: 9, agentsIfIdle: 9, links: 1 }).agents).toEqual(['a', 'e']);
});

test('idle routes give way only when not everything fits', () => {
  const links = linksOf([session('a', 'b', { backlog: 1 }), session('a', 'c'), session('a', 'd')]);
  expect(graphOf(links, [], { agents: 4, agentsIfIdle: 2, links: 9 }).agents).toEqual(['a', 'b', 'c', 'd']);
  expect(graphOf(links, [], { agents: 3, agentsIfIdle: 2, links: 9 }).agents).toEqual(['a', 'b']);
});

test('a pair shows its ended sessions only while it has no live one', () => {
  const revoked = session('a', 'b', { status: 'revoked' });
  expect(linksOf([revoked])).toMatchObject([{ lead: { status: 'revoked' } }]);
  expect(linksOf([revoked, session('a', 'b')])).toMatchObject([{ lead: { status: 'active' }, sessions: 1 }]);
});

test('a bar takes what spawned agents opened, and spares look-alikes, the way back and what an owner opened', () => {
  const [target, spawned] = [session('a', 'b'), session('a.kid', 'b.kid')];
  const spared = [
    session('ab', 'b'),
    session('b', 'a'),
    session('a', 'b', { id: 'other', openedBy: 'owner' }),
  ];
  expect(endedWith([target], [target, spawned, ...spared])).toEqual([target, spawned]);
});

test('whatever is left off the map has no larger a backlog than what is drawn', () => {
  fc.assert(
    fc.property(sessions, (all) => {
      const links = linksOf(all);
      const drawn = graphOf(links, [], { ...UNLIMITED, links: 5 }).links.map(({ backlog }) => backlog);
      expect(drawn).toEqual(
        links
          .map(({ backlog }) => backlog)
          .sort((a, b) => b - a)
          .slice(0, 5),
      );
    }),
    SEEDED,
  );
});
