import type { VNode } from 'preact';
import { bytes } from '../model/format.ts';
import { useOwner } from '../state/api.ts';
import { Field, FormDialog } from '../ui/form.tsx';

/** Long enough for the browser to have begun saving. */
const KEPT_MS = 60_000;

function save(name: string, content: Blob): void {
  const link = Object.assign(document.createElement('a'), {
    download: name,
    href: URL.createObjectURL(content),
  });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), KEPT_MS);
}

export function ExportLog(): VNode {
  const { workspace } = useOwner();
  return (
    <FormDialog
      title="Export the audit log"
      verb="Export"
      isRepeatable
      submit={async (api, values) => {
        const stream = await api.exportAudit({
          after: values.number('after'),
          through: values.number('through'),
        });
        const content = await new Response(stream).blob();
        const name = `${workspace.id}-audit.ndjson`;
        save(name, content);
        return (
          <>
            <p>
              The browser is saving <code>{name}</code>, {bytes(content.size)}. To check that it is whole:
            </p>
            <code>leasehold audit verify {name}</code>
          </>
        );
      }}
    >
      <p>
        It has every event, whatever this page is filtered by, between signed checkpoints. The export itself
        is logged. For a log of gigabytes, use <code>leasehold audit export</code>, which streams.
      </p>
      <div class="fields">
        <Field label="After event number (optional)" name="after" type="number" min={0} />
        <Field label="Through event number (optional)" name="through" type="number" min={0} />
      </div>
    </FormDialog>
  );
}
