// What is run, and every exception with its reason.

const MODERN = '2026-07-28';
const LEGACY = '2025-11-25';

const CLOSED =
  'It follows up a task again after the poll that brought its final status, and that poll closes it.';

/** Scenarios in which a 2025 server asks its client something. They have a fixture of their own. */
export const ASKING = /^(tools-call-(sampling|elicitation)$|elicitation-)/;

/** Scenarios that are not run. One that the runner lists and that matches none of these is run. */
export const NOT_APPLICABLE = [
  [/^resources-(un)?subscribe$/, 'Subscriptions are not relayed.'],
  [/^(logging-|tools-call-with-logging$)/, 'Log messages are not relayed.'],
  [/^server-sse-polling$/, 'The endpoint has no GET stream, and so resumes none.'],
  [/^sep-2640-/, 'Of the extensions, only tasks is relayed.'],
];

/** Checks that do not pass, by `scenario:check`. The run fails if one of them starts to. */
export const EXCEPTIONS = {
  'server-session-lifecycle:server-session-terminated-returns-404':
    'Session ids are not stored, so one that was ended begins anew.',
  'tasks-lifecycle:tasks-cancel-terminal-idempotent-ack': CLOSED,
  'tasks-wire-fields:tasks-no-early-ttl-expiry': CLOSED,
  'tasks-dispatch-and-envelope:tasks-result-type-complete-on-non-task-responses': CLOSED,
  'input-required-result-missing-input-response:sep-2322-missing-response-rerequests':
    'It answers a question that was never asked, with no requestState, and a retry needs one.',
};

/** The revisions to run a scenario under, given those that the runner lists for it. */
export const revisionsOf = (listed) =>
  listed.includes('extension') ? [MODERN] : [MODERN, LEGACY].filter((each) => listed.includes(each));
