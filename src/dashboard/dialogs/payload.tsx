import type { VNode } from 'preact';
import type { Delivery } from '../../client/index.ts';
import { useLive } from '../state/live.ts';
import { Closable, Dialog } from '../ui/dialog.tsx';
import { Loaded } from '../ui/loaded.tsx';
import { Foreign } from '../ui/text.tsx';

const Json = ({ title, value }: { title: string; value: unknown }): VNode => (
  <div>
    <h3>{title}</h3>
    <pre class="definition">
      <Foreign text={JSON.stringify(value, null, 2)} />
    </pre>
  </div>
);

/** It reads once, since each read of a payload is an audit event. */
export function Payload({ of: { sessionId, messageId } }: { of: Delivery }): VNode {
  const live = useLive((api) => api.getDelivery({ sessionId, messageId, include: 'payload' }), [], 'once');
  return (
    <Dialog title="What the message says">
      <Closable>
        <p class="muted">The audit log records that you read this.</p>
        <Loaded live={live}>
          {({ payload, reply, erased }) => (
            <>
              {erased && (
                <p class="notice urgent">
                  A forget has erased its payload or its reply, which reads as null.
                </p>
              )}
              <Json title="Payload" value={payload} />
              {reply && <Json title="Reply" value={reply.payload} />}
            </>
          )}
        </Loaded>
      </Closable>
    </Dialog>
  );
}
