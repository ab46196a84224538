import type { Refusal } from '../contract/refusals.ts';

export const EXIT = {
  done: { status: 0, meaning: 'done' },
  failed: { status: 1, meaning: 'a check did not hold, or something failed on this machine' },
  usage: { status: 2, meaning: 'the command, a value or a file is wrong' },
  credential: { status: 3, meaning: 'the key is missing, dead, or of the wrong kind or role' },
  denied: { status: 4, meaning: 'refused by authority, flow or lineage' },
  route: { status: 5, meaning: 'refused by the route' },
  missing: { status: 6, meaning: 'not found' },
  conflict: { status: 7, meaning: 'in conflict with what is there' },
  later: { status: 8, meaning: 'unreachable, unavailable or past a limit: try again later' },
  incomplete: { status: 9, meaning: 'accepted, but not finished in time' },
} as const;
export type Exit = keyof typeof EXIT;

/** Ends a command with a message for its user, in the shape of the service's own refusals. */
export class Failure extends Error {
  readonly exit: Exit;
  readonly hint: string | undefined;
  /** One line for each thing at fault, where there can be several. */
  readonly problems: string[];

  constructor(exit: Exit, message: string, more: { hint?: string; problems?: string[] } = {}) {
    super(message);
    this.exit = exit;
    this.hint = more.hint;
    this.problems = more.problems ?? [];
  }
}

/** Sets the exit status of a command that has already printed its result. */
export class Verdict extends Error {
  readonly exit: Exit;

  constructor(exit: Exit) {
    super(EXIT[exit].meaning);
    this.exit = exit;
  }
}

const BY_KIND: Record<Refusal['kind'], Exit> = {
  credential: 'credential',
  authority: 'denied',
  flow: 'denied',
  lineage: 'denied',
  route: 'route',
  request: 'usage',
  limit: 'later',
  unavailable: 'later',
};
const BY_CODE: Partial<Record<string, Exit>> = {
  not_found: 'missing',
  conflict: 'conflict',
  too_large: 'usage',
};

export const exitOf = ({ kind, code }: Pick<Refusal, 'kind' | 'code'>): Exit =>
  BY_CODE[code] ?? BY_KIND[kind];

/** The `code` of a Node or library error, such as `ENOENT`. */
export const codeOf = (thrown: unknown): unknown =>
  thrown instanceof Error && 'code' in thrown ? thrown.code : undefined;

export const messageOf = (thrown: unknown): string =>
  thrown instanceof Error ? thrown.message : String(thrown);
