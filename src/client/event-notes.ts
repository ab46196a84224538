import type { AuditEvent } from '../contract/audit.ts';

/** A few words for the events that their type and outcome do not explain. They may hold an upstream's text. */
export function noteOn({ type, outcome, resource, details }: AuditEvent): string | undefined {
  if (outcome === 'refused') return undefined;
  switch (type) {
    case 'tool.lost':
      return 'no answer, and it may have run';
    case 'rule.log':
      return 'let through, and failed a rule that only logs';
    case 'approval.end':
      return String(details.why);
    case 'upstream.fail':
      return `failing: ${String(details.status)}`;
    case 'upstream.recover':
      return 'answering again';
    case 'upstream.withhold':
      return `${String(details.state)} ${resource?.split('/').length === 2 ? 'instructions' : 'tool'}, withheld`;
    case 'upstream.accept':
      return `accepted ${typeof details.tool === 'string' ? `the tool ${details.tool}` : 'its instructions'}`;
    default:
      return undefined;
  }
}
