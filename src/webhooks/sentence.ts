// An audit event as one sentence for a chat channel.
import type { AuditEvent } from '../contract/audit.ts';

const QUOTED_CHARS = 120;

/** What chat services read as markup, even inside a code span, and a look-alike that they do not. */
const LOOK_ALIKES: Partial<Record<string, string>> = {
  '.': '\u2024',
  ':': '\u2236',
  '@': '\uFF20',
  '#': '\uFF03',
  '&': '\uFF06',
  '<': '\u2039',
  '>': '\u203A',
  '[': '(',
  ']': ')',
  '`': "'",
  '"': "'",
};

/** Every value goes through this. Only characters that are known to be harmless stay as they are. */
export function quoted(value: unknown): string {
  const characters = Array.from(
    String(value)
      .replace(/[\s\p{C}]+/gu, ' ')
      .trim(),
  );
  const text = characters.slice(0, QUOTED_CHARS).join('');
  // guard: chat-text-holds-no-markup
  const safe = text.replace(/[^\p{L}\p{M}\p{N} _/,;'()=+!?%$-]/gu, (mark) => LOOK_ALIKES[mark] ?? '\u00B7');
  return `\`${safe || ' '}${characters.length > QUOTED_CHARS ? '…' : ''}\``;
}

/**
 * A name in braces is a field of the event or of its details, and `who` is whoever acted. A part in square brackets is
 * left out unless all its names have values.
 */
const SENTENCES: Partial<Record<string, string>> = {
  'approval.request': '{who} is waiting for approval to use {resource}[ ({approvalId})]',
  'approval.approve': '{who} approved the call[ by {subject}][ to {resource}][ ({approvalId})]',
  'approval.deny': '{who} denied the call[ by {subject}][ to {resource}][ ({approvalId})]',
  'approval.end': 'The approval {approvalId} for {agent} to use {resource} has ended: {why}',
  'rule.log': '{who} called {resource} against a rule that only logs[, of the grant {grantId}]',

  'agent.create': '{who} created the agent {subject}',
  'agent.suspend': '{who} suspended the agent {subject}',
  'agent.resume': '{who} resumed the agent {subject}',
  'agent.halt': '{who} halted the agent {subject} for good',
  'agent.end': 'The agent {agent} has ended: {why}',
  'key.create': '{who} created the key {createdKeyId}[ for {holder}]',
  'key.revoke': '{who} revoked the key {revokedKeyId}[ of {holder}]',
  'connection.allow': '{who} let a client at {host} sign in as {subject}',
  'key.restart': '{who} restarted the shared key {restartedKeyId} of {holder}',
  'grant.create': '{who} gave {subject} the grant {grantId}',
  'grant.narrow': '{who} narrowed the grant {grantId} of {subject}',
  'grant.revoke': '{who} revoked the grant {grantId} of {subject}',
  'ceiling.set': "{who} changed the workspace's ceiling",
  'run.stop': '{who} stopped the run {traceId}',
  'turn.close': '{who} closed the turn {turnId}',
  'turn.end': 'The turn {turnId} of {agent} was ended',
  'session.open': '{who} opened a session from {from} to {to}',
  'session.approve': '{who} approved the session {sessionId}',
  'session.revoke': '{who} revoked the session from {from} to {to}',
  'session.close': '{who} closed the session from {from} to {to}',
  'session.end': 'The session {sessionId} ended as {way} (messages stopped: {stopped}, exposed: {exposed})',
  'collaboration.revoke': '{who} revoked the collaboration {collaborationId}',
  'collaboration.expire': 'The collaboration {collaborationId} expired',
  'message.send': '{who} sent a message to {resource}',
  'message.recall': '{who} recalled the message {messageId}',
  'message.revoke': 'The message {messageId} was taken back, and counts as {counted}',
  'message.fail': 'The message {messageId} of {agent} failed',
  'message.read': '{who} read the payload of the message {messageId}',
  'reply.read': '{who} read the reply to the message {messageId}',
  'file.read': '{who} read {resource}',
  'file.write': '{who} wrote {resource}',
  'file.delete': '{who} deleted {resource}',
  'file.forget': '{who} forgot {resource} (files erased: {erased})',
  'tool.call': '{who} called {resource}',
  'tool.lost': 'A call by {agent} to {resource} got no answer, and may have run',
  'upstream.put': '{who} set the upstream {resource}',
  'upstream.sign_in': '{who} signed in to the upstream {resource}',
  'upstream.delete': '{who} removed the upstream {resource}',
  'upstream.fail': 'The upstream {resource} is failing: {status}',
  'upstream.recover': 'The upstream {resource} is answering again',
  'upstream.withhold': 'The definition of {resource} is {state}, and is withheld until an owner accepts it',
  'workspace.delete': 'The workspace is being deleted',
  'audit.export': '{who} exported the audit log',
  'webhook.create': '{who} created the webhook {webhookId} for {origin}',
  'webhook.update': '{who} changed the webhook {webhookId} for {origin}',
  'webhook.delete': '{who} deleted the webhook {webhookId} for {origin}',
  'webhook.test': '{who} sent a test to the webhook {webhookId}',
  'webhook.disable': 'The webhook {webhookId} for {origin} kept failing, and is disabled',
  'webhook.gap':
    'The webhook {webhookId} missed the events after {after} through {through}, which were pruned',
};

const NAME = /\{(\w+)\}/g;

const withKnownParts = (template: string, isKnown: (part: string) => boolean): string =>
  template.replace(/\[(.*?)\]/g, (_, part: string) => (isKnown(part) ? part : ''));

function templateOf(
  { type, outcome, count, details }: AuditEvent,
  isKnown: (part: string) => boolean,
): string {
  if (outcome === 'refused')
    return `{who} was refused {type}[ on {resource}]${count > 1 ? ' {count} times' : ''}: {code}`;
  if (details.dryRun === true) return '{who} previewed {type}[ on {resource}]';
  const own = withKnownParts(SENTENCES[type] ?? '', isKnown);
  return own && isKnown(own)
    ? `${own}[, with the reason {reason}]`
    : '{who} did {type}[ on {resource}][ for {subject}]';
}

export function sentenceOf(event: AuditEvent): string {
  const { agent, keyId } = event;
  const values: Record<string, unknown> = { ...event.details, ...event };
  const who = agent ? `The agent ${quoted(agent)}` : keyId ? `The owner key ${quoted(keyId)}` : 'Leasehold';

  function wordsFor(name: string): string | undefined {
    const value = values[name];
    if (name === 'who') return who;
    if (typeof value === 'number') return String(value);
    // A type is the service's own word, and one that people will want to copy.
    if (name === 'type') return `\`${event.type}\``;
    return typeof value === 'string' && value !== '' ? quoted(value) : undefined;
  }
  const isKnown = (part: string): boolean =>
    Array.from(part.matchAll(NAME)).every(([, name = '']) => wordsFor(name) !== undefined);

  const template = templateOf(event, isKnown);
  return `${withKnownParts(template, isKnown).replace(NAME, (_, name: string) => wordsFor(name) ?? '')}.`;
}
