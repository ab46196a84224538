import type { VNode } from 'preact';
import type { Key } from '../../client/index.ts';
import { Events } from '../parts/events.tsx';
import { Holder, KeyActions, KeyLink, KeyStatus } from '../parts/keys.tsx';
import { keyName, MadeLists } from '../parts/made.tsx';
import { href } from '../state/address.ts';
import { useLive } from '../state/live.ts';
import { Loaded } from '../ui/loaded.tsx';
import { Empty, Facts, Page, type PageProps, Panel } from '../ui/page.tsx';
import { Ago, Foreign, RunLink } from '../ui/text.tsx';

const ROWS = 10;

export function KeyPage({ id }: PageProps): VNode {
  const live = useLive((api) => api.getKey({ id }), [id]);
  const made = useLive((api) => api.getKeyMade({ id }), [id], 'onDemand');
  return (
    <Page
      title="Key"
      about={<code>{id}</code>}
      actions={live.data && <KeyActions of={live.data} liveKeys={made.data?.liveKeys} />}
    >
      <Loaded live={live}>
        {(key) => (
          <>
            <KeyFacts of={key} />
            <Panel
              title="Made with it"
              about="And with the keys that were made with it. If it was stolen, check each of these."
            >
              <div class="stack padded">
                <Loaded live={made}>{(lists) => <MadeLists made={lists} />}</Loaded>
              </div>
            </Panel>
            <Panel title="Done with it" actions={<a href={href('audit', { keyId: id })}>In the audit log</a>}>
              <Events filter={{ keyId: id }} rows={ROWS} empty={<Empty title="Nothing on record" />} />
            </Panel>
          </>
        )}
      </Loaded>
    </Page>
  );
}

function Maker({ id }: { id: string }): VNode {
  const { data } = useLive((api) => api.getKey({ id }), [id], 'once');
  return data ? (
    <a href={href(`keys/${id}`)}>
      <Foreign text={keyName(data)} />
    </a>
  ) : (
    <KeyLink id={id} />
  );
}

const KeyFacts = ({ of: key }: { of: Key }): VNode => (
  <div class="panel">
    <Facts
      of={{
        Status: <KeyStatus of={key} />,
        Holder: <Holder of={key} />,
        Label: key.label && <Foreign text={key.label} />,
        'Only device': key.device && <Foreign text={key.device} />,
        'Shared run': key.runId && <RunLink id={key.runId} />,
        'Made with': key.madeUnder && <Maker id={key.madeUnder} />,
        Created: <Ago at={key.createdAt} />,
        Expires: key.expiresAt && <Ago at={key.expiresAt} />,
        'Last used': key.lastUsedAt ? <Ago at={key.lastUsedAt} /> : 'never',
        Revoked: key.revokedAt && <Ago at={key.revokedAt} />,
      }}
    />
  </div>
);
