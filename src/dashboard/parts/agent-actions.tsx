import type { VNode } from 'preact';
import type { Agent } from '../../client/index.ts';
import { HaltAgent, ResumeAgent, SuspendAgent } from '../dialogs/agents.tsx';
import { Opens } from '../ui/dialog.tsx';

export function AgentActions({
  agent: { id, status },
  size = '',
}: {
  agent: Agent;
  size?: 'small' | '';
}): VNode | null {
  if (status === 'halted') return null;
  const isSuspended = status === 'suspended';
  return (
    <>
      <Opens look={size} dialog={isSuspended ? <ResumeAgent id={id} /> : <SuspendAgent id={id} />}>
        {isSuspended ? 'Resume' : 'Suspend'}
      </Opens>
      <Opens look={`${size} danger`} dialog={<HaltAgent id={id} />}>
        Halt
      </Opens>
    </>
  );
}
