import { refusal } from '../contract/refusals.ts';
import type { Tally } from '../contract/sessions.ts';
import type { Progress } from './delivery.ts';

/** An owner's order to stop a run, as each object is given it. */
export interface RunStop {
  id: string;
  /** Set by a forget: what the run stored from then on is erased. */
  eraseFromMs?: number;
}

/** What a stop found of its run in some sessions. */
export interface MailFound extends Tally {
  /** The agents that had been handed any of it. */
  handedTo: string[];
}

export const NONE_FOUND: MailFound = { stopped: 0, exposed: 0, delivered: 0, handedTo: [] };

export const addMail = (a: MailFound, b: MailFound): MailFound => ({
  stopped: a.stopped + b.stopped,
  exposed: a.exposed + b.exposed,
  delivered: a.delivered + b.delivered,
  handedTo: [...new Set([...a.handedTo, ...b.handedTo])],
});

export const RECALLED = refusal('message_recalled', 'The message has been recalled.');

/** A recipient may give any reason for a failure, so the state counts too. */
export const isRecalled = ({ state, reason }: Pick<Progress, 'state' | 'reason'>): boolean =>
  state === 'revoked' && reason === RECALLED.code;
