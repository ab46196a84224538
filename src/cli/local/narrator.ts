import { isDeepStrictEqual } from 'node:util';
import { LeaseholdError } from '../../client/index.ts';
import { Failure } from '../failure.ts';
import type { Terminal } from '../terminal.ts';

type Facts = Record<string, unknown>;

/** `lines` show the answer to people, in place of its fields. */
export type Tell = (story: string, answer: Facts, expected: Facts, lines?: string[]) => void;

const inOneLine = (answer: Facts): string =>
  Object.entries(answer)
    .map(([name, value]) => `${name}: ${JSON.stringify(value)}`)
    .join(', ');

/** Prints each step with what the service answered, and stops at an answer that does not fit the story. */
export function narrator(terminal: Terminal): Tell {
  let step = 0;
  return (story, answer, expected, lines = [inOneLine(answer)]) => {
    const facts = lines.map((line) => `   ${line}`);
    terminal.show({ step: ++step, story, answer }, [`${step}. ${story}`, ...facts, '']);
    if (Object.entries(expected).some(([name, value]) => !isDeepStrictEqual(answer[name], value)))
      throw new Failure('failed', `Step ${step} should have answered ${JSON.stringify(expected)}.`);
  };
}

export async function outcomeOf(send: Promise<{ status: string }>): Promise<Facts> {
  try {
    return { status: (await send).status };
  } catch (thrown) {
    if (!(thrown instanceof LeaseholdError)) throw thrown;
    return { status: 'denied', code: thrown.code, kind: thrown.kind };
  }
}
