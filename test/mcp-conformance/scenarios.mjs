// What is run, and every exception with its reason.

const MODERN = '2026-07-28';
const LEGACY = '2025-11-25';

const TOOLS_ONLY = 'Leasehold relays tools only.';
const NO_SESSION = 'The endpoint keeps no session, and so resumes no stream.';
const CLOSED =
  'It follows up a task again after the poll that brought its final status, and that poll closes it.';

/** Scenarios that are not run. One that the runner lists and that matches none of these is run. */
export const NOT_APPLICABLE = [
  [/^(resources-|prompts-|completion-|sep-2164-|sep-2640-)/, TOOLS_ONLY],
  [/^input-required-result-non-tool-request$/, 'It asks for input through a prompt.'],
  [/^(logging-|tools-call-with-logging$)/, 'Log messages are not relayed.'],
  [
    /^(tools-call-(sampling|elicitation)$|elicitation-)/,
    "A 2025 server's requests to its client need a session, and the endpoint keeps none.",
  ],
  [/^server-(session-lifecycle|sse-polling)$/, NO_SESSION],
];

/** Checks that do not pass, by `scenario:check`. The run fails if one of them starts to. */
export const EXCEPTIONS = {
  'caching:sep-2549-prompts-list-caching-hints': TOOLS_ONLY,
  'caching:sep-2549-resources-list-caching-hints': TOOLS_ONLY,
  'caching:sep-2549-resources-templates-list-caching-hints': TOOLS_ONLY,
  'server-sse-multiple-streams:server-sse-multiple-streams-session': NO_SESSION,
  'tasks-lifecycle:tasks-cancel-terminal-idempotent-ack': CLOSED,
  'tasks-wire-fields:tasks-no-early-ttl-expiry': CLOSED,
  'tasks-dispatch-and-envelope:tasks-result-type-complete-on-non-task-responses': CLOSED,
  'input-required-result-missing-input-response:sep-2322-missing-response-rerequests':
    'It answers a question that was never asked, with no requestState, and a retry needs one.',
};

/** The revisions to run a scenario under, given those that the runner lists for it. */
export const revisionsOf = (listed) =>
  listed.includes('extension') ? [MODERN] : [MODERN, LEGACY].filter((each) => listed.includes(each));
