import type { VNode } from 'preact';
import type { Agent } from '../../client/index.ts';
import { HaltAgent, ResumeAgent, SuspendAgent } from '../dialogs/agents.tsx';
import { DialogButton } from '../ui/dialog.tsx';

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
      <DialogButton
        label={isSuspended ? 'Resume' : 'Suspend'}
        look={size}
        does={isSuspended ? 'resumeAgent' : 'suspendAgent'}
        dialog={isSuspended ? <ResumeAgent id={id} /> : <SuspendAgent id={id} />}
      />
      <DialogButton label="Halt" look={`${size} danger`} does="haltAgent" dialog={<HaltAgent id={id} />} />
    </>
  );
}
