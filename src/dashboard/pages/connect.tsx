import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Output } from '../../client/index.ts';
import { GrantTree, NoGrants } from '../parts/grants.tsx';
import { useApi } from '../state/api.ts';
import { everything } from '../state/lists.ts';
import { useLive } from '../state/live.ts';
import { Loaded, Problem } from '../ui/loaded.tsx';
import { Empty, Facts, Page, type PageProps, Panel } from '../ui/page.tsx';
import { Foreign, ForeignCode } from '../ui/text.tsx';

type Asker = Output<'reviewSignIn'>;

/** The consent page leads here, with its own address. */
export function ConnectPage({ query: { url = '' } }: PageProps): VNode {
  const live = useLive((api) => api.reviewSignIn({ url }), [url], 'onDemand');
  return (
    <Page
      title="Connect a client"
      about="Go on only if you began this yourself, and you trust where it leads."
    >
      <Loaded live={live}>{(asker) => <Decision key={url} url={url} asker={asker} />}</Loaded>
    </Page>
  );
}

function Decision({ url, asker }: { url: string; asker: Asker }): VNode {
  const { client, publisher, host, endpoint, denyUrl } = asker;
  const api = useApi();
  const [agent, setAgent] = useState('');
  const [error, setError] = useState<unknown>();
  const agents = useLive((api) => everything(api, 'listAgents', { status: 'active' }), [], 'onDemand');
  const grants = useLive(
    async (api) => (agent ? everything(api, 'listGrants', { subject: agent, status: 'active' }) : []),
    [agent],
  );
  const allow = (): void =>
    void api.allowSignIn({ url, agent }).then(({ redirectUrl }) => location.assign(redirectUrl), setError);
  const choice = (
    <select aria-label="Agent" onChange={(event) => setAgent(event.currentTarget.value)}>
      <option value="">Choose an agent</option>
      {agents.data?.map(({ id }) => (
        <option key={id}>{id}</option>
      ))}
    </select>
  );
  const problem = error ?? agents.error;
  return (
    <>
      <div class="panel">
        <Facts
          of={{
            'Who is asking': <Foreign text={client} />,
            'Its name is': publisher ? `published by ${publisher}` : 'its own choice, and unchecked',
            'Your browser will be sent to': <strong>{host}</strong>,
            'It will use': <ForeignCode text={endpoint} />,
          }}
        />
      </div>
      <Panel
        title="What it may do"
        about="The agent’s grants, now and as they change. Through /mcp it can also take the agent’s mail."
        actions={choice}
      >
        {agent ? (
          <Loaded live={grants}>
            {(all) => <GrantTree grants={all.filter(({ live }) => live)} empty={<NoGrants />} />}
          </Loaded>
        ) : (
          <Empty title="Choose the agent that it will act as" />
        )}
      </Panel>
      {problem !== undefined && <Problem error={problem} />}
      <div class="actions">
        <button type="button" class="primary" disabled={!agent || !grants.data} onClick={allow}>
          Allow
        </button>
        <button type="button" onClick={() => location.assign(denyUrl)}>
          Deny
        </button>
      </div>
    </>
  );
}
