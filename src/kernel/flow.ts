import { outgoingText, seenText } from '../authority/flow-text.ts';
import { timeText } from '../contract/fields.ts';
import { refuse } from '../contract/refusals.ts';
import type { Call } from './call.ts';
import { live, orUnresolved, unresolved } from './failures.ts';

/** Content that is worked out only once its grant has been confirmed, and only if a ceiling asks for it. */
export type LateContent = () => Promise<Uint8Array>;

/** Refuses content that copies what any of the holders has seen from an untrusted source. */
export async function checkFlow(
  { objects }: Call<'turn'>,
  holders: string[],
  content: unknown,
): Promise<void> {
  const outgoing = typeof content === 'function' ? await (content as LateContent)() : outgoingText(content);
  const findings = await Promise.all(
    holders.map(async (holder) => ({
      holder,
      ...(await orUnresolved('authority_unresolved', live(objects).agent(holder).searchSeen(outgoing))),
    })),
  );
  for (const finding of findings) {
    const { holder } = finding;
    switch (finding.verdict) {
      case 'clean':
        continue;
      case 'copied':
        return refuse(
          'flow_ceiling_exceeded',
          `This repeats text that ${holder} got from an untrusted source.`,
          {
            cause: 'copied',
            holder,
          },
        );
      case 'unknown':
        return refuse(
          'flow_ceiling_exceeded',
          `${holder} has seen more untrusted text than can be remembered, so nothing passes until an owner clears it or it ages out.`,
          { cause: 'overflow', holder, until: timeText(finding.untilMs) },
        );
      default:
        return unresolved('authority_unresolved');
    }
  }
}

/** Comes before untrusted text is released to an agent by any path but an exchange, which remembers its own. */
export async function remember({ objects, caller }: Call<'turn'>, untrusted: unknown): Promise<void> {
  const text = seenText(untrusted);
  if (text.size > 0) await objects.agent(caller.agent).remember(text);
}
