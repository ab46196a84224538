import type { VNode } from 'preact';
import type { Grant } from '../../client/index.ts';
import { RemoveCeiling, SetCeiling } from '../dialogs/ceiling.tsx';
import { NewGrant } from '../dialogs/grants.tsx';
import { matches } from '../model/format.ts';
import { withRelatives } from '../model/grants.ts';
import { Capabilities, GrantTree, NoGrants } from '../parts/grants.tsx';
import { everything } from '../state/lists.ts';
import { useLive } from '../state/live.ts';
import { DialogButton } from '../ui/dialog.tsx';
import { Find, Toggle } from '../ui/filters.tsx';
import { Loaded } from '../ui/loaded.tsx';
import { NoMatch, Page, type PageProps, Panel } from '../ui/page.tsx';

export function GrantsPage({ query }: PageProps): VNode {
  const withEnded = Boolean(query.ended);
  const grants = useLive(
    async (api) =>
      withEnded
        ? everything(api, 'listGrants')
        : (await everything(api, 'listGrants', { status: 'active' })).filter(({ live }) => live),
    [withEnded],
  );
  const ceiling = useLive((api) => api.getCeiling({}));
  const isWanted = ({ id, name, subject, capabilities }: Grant): boolean =>
    matches(query.find, id, name, subject, ...capabilities.map(({ resource }) => resource));
  const ceilingActions = ceiling.data && (
    <>
      <DialogButton
        label="Set the ceiling"
        does="setCeiling"
        dialog={<SetCeiling ceiling={ceiling.data.capabilities} />}
      />
      {ceiling.data.capabilities && (
        <DialogButton label="Remove it" does="setCeiling" dialog={<RemoveCeiling />} />
      )}
    </>
  );
  const filters = (
    <>
      <Toggle name="ended" label="Show ended" />
      <Find label="Find by agent or resource" />
    </>
  );
  return (
    <Page
      title="Grants"
      about="What each agent may do. Anything else is refused."
      actions={<DialogButton label="New grant" does="createGrant" dialog={<NewGrant />} />}
    >
      <Panel
        title="Delegation tree"
        about="A delegated grant shares its parent’s allowance, and ends with it."
        actions={filters}
      >
        <Loaded live={grants}>
          {(all) => (
            <GrantTree
              grants={withRelatives(all, isWanted)}
              empty={all.length > 0 ? <NoMatch /> : <NoGrants />}
            />
          )}
        </Loaded>
      </Panel>
      <Panel title="Ceiling" about="The most that any grant can give." actions={ceilingActions}>
        <Loaded live={ceiling}>
          {({ capabilities }) => (
            <div class="padded">
              {capabilities === null ? (
                'None is set, so an owner can grant anything.'
              ) : capabilities.length === 0 ? (
                'It is empty, so nothing can be granted.'
              ) : (
                <Capabilities of={capabilities} />
              )}
            </div>
          )}
        </Loaded>
      </Panel>
    </Page>
  );
}
