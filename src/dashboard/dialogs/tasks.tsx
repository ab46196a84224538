import type { VNode } from 'preact';
import { reveal } from '../../client/review.ts';
import { everything } from '../state/lists.ts';
import { useLive } from '../state/live.ts';
import { save } from '../state/save.ts';
import { Closable, Dialog } from '../ui/dialog.tsx';
import { FormDialog } from '../ui/form.tsx';
import { Loaded } from '../ui/loaded.tsx';

export function TaskOutcome({ id }: { id: string }): VNode {
  const task = useLive((api) => api.getTask({ id }), [id], 'once');
  return (
    <Dialog title="The task’s outcome">
      <Closable>
        <Loaded live={task}>
          {({ outcome, erased }) =>
            outcome ? (
              <pre class="definition">{reveal(JSON.stringify(outcome, null, 2))}</pre>
            ) : (
              <p>
                {erased
                  ? 'A forget has erased it.'
                  : 'It can no longer be read, since the task’s grant has ended.'}
              </p>
            )
          }
        </Loaded>
      </Closable>
    </Dialog>
  );
}

export const TaskReceipts = ({ id }: { id: string }): VNode => (
  <FormDialog
    title="The task’s receipts"
    verb="Download"
    isRepeatable
    submit={async (api) => {
      const receipts = await everything(api, 'listTaskReceipts', { id });
      save(`${id}.json`, new Blob([JSON.stringify(receipts, null, 2)], { type: 'application/json' }));
    }}
  >
    <p>
      Each exchange has a signed receipt, linked to the one before. They verify with the deployment’s public
      keys alone.
    </p>
  </FormDialog>
);
