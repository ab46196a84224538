import type { VNode } from 'preact';
import type { PinState, Upstream } from '../../client/index.ts';
import { reveal, type Withheld } from '../../client/review.ts';
import type { OAuthGrant } from '../../contract/upstreams.ts';
import { Badge, type Tone } from '../ui/badge.tsx';
import { Foreign, ForeignCode } from '../ui/text.tsx';

const PIN_TONES: Record<PinState, Tone> = {
  offered: 'quiet',
  accepted: 'good',
  changed: 'urgent',
  new: 'urgent',
};

export const PinBadge = ({ state }: { state: PinState }): VNode => (
  <Badge tone={PIN_TONES[state]} label={state} />
);

export const GRANT_NAMES: Record<OAuthGrant, string> = {
  authorization_code: 'a person signs in',
  client_credentials: 'a client signs in by itself',
};

export const wantsPerson = ({ oauth }: Upstream): boolean => oauth?.grant === 'authorization_code';

export function Health(upstream: Upstream): VNode {
  const { oauth, failing } = upstream;
  if (wantsPerson(upstream) && !oauth?.signedInAt) return <Badge tone="urgent" label="not signed in" />;
  // No failure on record is not proof of health: nobody may have asked.
  return failing ? (
    <Badge tone="bad" label={failing.status} />
  ) : (
    <span class="muted nowrap">no known fault</span>
  );
}

export const Trust = ({ trust }: Upstream): VNode => (
  <Badge tone={trust === 'trusted' ? 'good' : 'quiet'} label={trust} />
);

/** Text that a model will read, with nothing in it hidden from the owner. */
export const Revealed = ({ text }: { text: string | null }): VNode => <Foreign text={text && reveal(text)} />;

/** All that accepting this would let through, against what was accepted before. */
export const Changes = ({ of: { tool, state, differences } }: { of: Withheld }): VNode => (
  <div class="changes">
    <h3>
      {tool === undefined ? 'Its instructions' : <ForeignCode text={reveal(tool)} />}{' '}
      <PinBadge state={state} />
    </h3>
    {differences.map(({ field, was, now }) => (
      <div>
        <ForeignCode text={field} />
        {was && (
          <p class="notice bad">
            <span class="muted">{now ? 'was' : 'removed'}</span> <ForeignCode text={was} />
          </p>
        )}
        {now && (
          <p class="notice waiting">
            <span class="muted">{was ? 'now' : 'added'}</span> <ForeignCode text={now} />
          </p>
        )}
      </div>
    ))}
  </div>
);
