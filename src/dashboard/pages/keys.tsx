import type { VNode } from 'preact';
import { IdentifyKey, NewKey } from '../dialogs/keys.tsx';
import { count, matches } from '../model/format.ts';
import { KeyTable } from '../parts/keys.tsx';
import { everything } from '../state/lists.ts';
import { useLive } from '../state/live.ts';
import { DialogButton } from '../ui/dialog.tsx';
import { Find, Toggle } from '../ui/filters.tsx';
import { Loaded } from '../ui/loaded.tsx';
import { Page, type PageProps, Panel } from '../ui/page.tsx';

export function KeysPage({ query }: PageProps): VNode {
  const live = useLive((api) => everything(api, 'listKeys'));
  const shown = live.data?.filter(
    ({ id, kind, role, agent, label, status }) =>
      (Boolean(query.revoked) || status === 'active') && matches(query.find, id, agent ?? kind, role, label),
  );
  const filters = (
    <>
      <Toggle name="revoked" label="Show revoked and expired" />
      <Find label="Find by holder, label or id" />
    </>
  );
  return (
    <Page
      title="Keys"
      about="To rotate a key, create a second one, move over to it, then revoke the first. An agent’s keys are created on its page."
      actions={
        <>
          <DialogButton label="Identify a key" does="identifyKey" dialog={<IdentifyKey />} />
          <DialogButton label="New owner key" does="createOwnerKey" dialog={<NewKey />} />
        </>
      }
    >
      <Panel title={shown ? count(shown.length, 'key') : 'Keys'} actions={filters}>
        <Loaded live={live}>{() => <KeyTable keys={shown ?? []} />}</Loaded>
      </Panel>
    </Page>
  );
}
