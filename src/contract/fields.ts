import * as z from 'zod';
import { TOO_LARGE, utf8Length } from './json.ts';
import { LIMITS } from './limits.ts';

/** Control characters, and halves of a surrogate pair, which UTF-8 cannot store. */
const UNPRINTABLE = /[\p{Cc}\p{Cs}]/u;

/** One line of a user's text. */
export const line = (mostChars: number): z.ZodString =>
  z
    .string()
    .min(1)
    .max(mostChars)
    .refine((text) => !UNPRINTABLE.test(text), 'must not hold control characters');

/** A reason or a description, which may be empty or run over several lines. */
export const Note = z
  .string()
  .max(LIMITS.noteChars)
  .refine((text) => !UNPRINTABLE.test(text.replace(/[\t\r\n]/g, '')), 'must not hold control characters');

export const Label = line(LIMITS.nameChars * 2);
export const Purpose = line(LIMITS.purposeChars);

/** An id that the service minted. Its form is not checked: one that names nothing is `not_found`. */
export const Id = line(2 * LIMITS.agentIdChars);

export const Name = z
  .string()
  .max(LIMITS.nameChars)
  .regex(/^[A-Za-z0-9_-]+$/, 'must be letters, digits, "-" and "_"')
  .toLowerCase();

/** A name, or for a spawned agent its spawner's id, a dot and a name. */
export const AgentId = z
  .string()
  .max(LIMITS.agentIdChars)
  .regex(
    /^[A-Za-z0-9_-]+(\.[A-Za-z0-9_-]+)*$/,
    'must be names of letters, digits, "-" and "_", joined by "."',
  )
  .toLowerCase();

/** The agent and each agent that it descends from, the first spawner first. */
export const spawnLine = (agent: string): string[] =>
  agent.split('.').map((_, index, names) => names.slice(0, index + 1).join('.'));

/** The owner-made agent that an agent descends from, or is. With all that it spawned, that one is a family. */
export const founderOf = (agent: string): string => agent.split('.', 1).join();

const NOT_A_TIME = 'must be an RFC 3339 time, such as 2030-01-31T09:00:00Z';

export const Time = z
  .string(NOT_A_TIME)
  // RFC 3339 allows a small "t" and "z".
  .toUpperCase()
  .check(z.iso.datetime({ offset: true, error: NOT_A_TIME }))
  .overwrite((text) => (Number.isNaN(Date.parse(text)) ? text : timeText(Date.parse(text))))
  // An offset can carry a time out of the years that RFC 3339 can write.
  .refine((text) => !/^[+-]\d{6}-/.test(text), 'must fall in the years 0000 to 9999, in UTC');

export const timeText = (ms: number): string => new Date(ms).toISOString();
export const timeOrNull = (ms: number | null): string | null => (ms === null ? null : timeText(ms));

export const seconds = (most: number, least = 1): z.ZodNumber => z.number().min(least).max(most);

/** Seconds on the wire may have a fraction, and stored times are whole milliseconds. */
export const millis = (seconds: number): number => Math.ceil(seconds * 1000);

function trimSlashes(text: string): string {
  let [start, end] = [0, text.length];
  while (text[start] === '/') start++;
  while (end > start && text[end - 1] === '/') end--;
  return text.slice(start, end);
}

/** A path that may be longer by a prefix, such as "files/". With no segments it is the root of the tree. */
export const pathAfter = (prefix: string): z.ZodString =>
  z
    .string()
    .overwrite((text) => trimSlashes(text).normalize('NFC'))
    .superRefine((whole, context) => {
      const reject = (message: string, params = {}): void =>
        context.addIssue({ code: 'custom', message, params });
      const path = whole.startsWith(prefix) ? whole.slice(prefix.length) : whole;
      if (utf8Length(path) > LIMITS.pathBytes)
        return reject(`is longer than ${LIMITS.pathBytes} bytes`, TOO_LARGE);
      const segments = path === '' ? [] : path.split('/');
      if (segments.length > LIMITS.pathSegments)
        return reject(`has more than ${LIMITS.pathSegments} segments`, TOO_LARGE);
      if (UNPRINTABLE.test(path)) return reject('must not hold control characters');
      if (segments.some((segment) => ['', '.', '..'].includes(segment)))
        reject('must not have an empty, "." or ".." segment');
    });

export const PathOrRoot = pathAfter('');

export const Path = PathOrRoot.refine((path) => path !== '', 'must not be empty');

export const Calls = z
  .int()
  .describe('How many calls to upstreams it took back in flight. They had left, and may have run.');

export const Complete = z
  .boolean()
  .describe(
    'True once every object concerned has committed. If false, an alarm finishes the job; repeat the call to see.',
  );
