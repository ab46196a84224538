import type { Input } from '../../../src/client/index.ts';
import { can, turnOf, workspace } from '../../support/world.ts';

export const BOTH = [can('messages/bob', 'send', 'reply'), can('messages/carol', 'send')];
export const inSeconds = (seconds: number) => new Date(Date.now() + seconds * 1000).toISOString();

/** A grant to message Bob and Carol, passed down from `top` through `upper` and `lower` to `leaf`, whose turn is open. */
export async function chain(constraints: Input<'createGrant'>['constraints'] = {}, purpose?: string) {
  const w = await workspace();
  const [bob, carol, top, upper, lower, leaf] = await Promise.all(
    ['bob', 'carol', 'top', 'upper', 'lower', 'leaf'].map((id) => w.agent(id)),
  );
  const root = await w.grant('top', BOTH, { ...constraints, delegationDepth: 3 });
  const second = await top!.createGrant({
    parentId: root.id,
    subject: 'upper',
    capabilities: BOTH,
    constraints: { delegationDepth: 2 },
  });
  const third = await upper!.createGrant({
    parentId: second.id,
    subject: 'lower',
    capabilities: BOTH,
    constraints: { delegationDepth: 1 },
  });
  const last = await lower!.createGrant({ parentId: third.id, subject: 'leaf', capabilities: BOTH });
  const turn = await turnOf(leaf!, { purpose });
  const send = (to = 'carol') => turn.send({ to, payload: 'hello' });
  return {
    w,
    bob: bob!,
    carol: carol!,
    top: top!,
    upper: upper!,
    lower: lower!,
    leaf: leaf!,
    root,
    second,
    third,
    last,
    turn,
    send,
  };
}
