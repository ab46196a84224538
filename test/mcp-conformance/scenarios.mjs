// What is run, and every exception with its reason.

const MODERN = '2026-07-28';
const LEGACY = '2025-11-25';

/** Scenarios that are not run. One that the runner lists and that matches none of these is run. */
export const NOT_APPLICABLE = [
  [/^(resources-|prompts-|completion-|sep-2164-|sep-2640-)/, 'Leasehold relays tools only.'],
  [/^input-required-result-non-tool-request$/, 'It asks for input through a prompt.'],
  [/^(logging-|tools-call-with-logging$)/, 'Log messages are not relayed.'],
  [
    /^(tools-call-(sampling|elicitation)$|elicitation-)/,
    "A 2025 server's requests to its client need a session, and the endpoint keeps none.",
  ],
  [/^server-(session-lifecycle|sse-polling)$/, 'The endpoint keeps no session, and so resumes no stream.'],
];

/** Checks that do not pass, by `scenario:check`. The run fails if one of them starts to. */
export const EXCEPTIONS = {};

/** The revisions to run a scenario under, given those that the runner lists for it. */
export const revisionsOf = (listed) =>
  listed.includes('extension') ? [MODERN] : [MODERN, LEGACY].filter((each) => listed.includes(each));
