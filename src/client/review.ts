// What an owner reads before accepting a pinned upstream's changes, in the command line and the dashboard alike.
import type { Input } from '../contract/operations.ts';
import type { Offer, PinState } from '../contract/upstreams.ts';

/** A field that was added, changed or removed. Its values are JSON. */
export interface Difference {
  field: string;
  was?: string;
  now?: string;
}

/** A tool that waits for an owner, or with no name the upstream's instructions. */
export interface Withheld {
  tool?: string;
  state: PinState;
  digest: string;
  differences: Difference[];
}

/** A model reads these, and a person would not see them. */
const INVISIBLE = /[^\P{Cc}\n\t]|[\p{Cf}\p{Co}\p{Cs}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]/gu;

export const reveal = (text: string): string =>
  text.replace(INVISIBLE, (character) => `\\u{${(character.codePointAt(0) ?? 0).toString(16)}}`);

/** Odd keys are quoted, so that no two fields share a path. */
function leavesOf(value: unknown, path: string[] = []): [field: string, json: string][] {
  const entries = typeof value === 'object' && value && !Array.isArray(value) ? Object.entries(value) : [];
  if (entries.length === 0) return value === undefined ? [] : [[path.join('.'), JSON.stringify(value)]];
  return entries.flatMap(([key, each]) =>
    leavesOf(each, [...path, /^[\w$-]+$/.test(key) ? key : JSON.stringify(key)]),
  );
}

function differencesOf(accepted: object | undefined, offered: object): Difference[] {
  const [before, after] = [new Map(leavesOf(accepted)), new Map(leavesOf(offered))];
  return [...new Set([...after.keys(), ...before.keys()])].flatMap((field) => {
    const [was, now] = [before.get(field), after.get(field)];
    return was === now ? [] : { field: reveal(field), was: was && reveal(was), now: now && reveal(now) };
  });
}

const isWithheld = ({ state }: { state: PinState }): boolean => state === 'changed' || state === 'new';

export function withheldOf({ items, instructions }: Offer): Withheld[] {
  const tools = items.filter(isWithheld).map(({ name, state, digest, accepted, definition }) => ({
    tool: name,
    state,
    digest,
    differences: differencesOf(accepted?.definition, definition),
  }));
  if (!instructions || !isWithheld(instructions)) return tools;
  const { state, digest, accepted, text } = instructions;
  const differences = differencesOf(accepted && { text: accepted.text }, { text });
  return [...tools, { state, digest, differences }];
}

/** Accepts just what was read: if the upstream has changed again, the service refuses these digests. */
export const acceptanceOf = (name: string, read: Withheld[]): Input<'acceptUpstreamTools'> => ({
  name,
  tools: read.flatMap(({ tool, digest }) => (tool === undefined ? [] : { name: tool, digest })),
  instructions: read.find(({ tool }) => tool === undefined)?.digest,
});
