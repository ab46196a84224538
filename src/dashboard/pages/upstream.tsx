import type { ComponentChildren, VNode } from 'preact';
import type { Offer, OfferedTool, Upstream } from '../../client/index.ts';
import { reveal, withheldOf } from '../../client/review.ts';
import { AcceptChanges, GrantTools, RemoveUpstream, SignIn } from '../dialogs/tools.tsx';
import { EditUpstream } from '../dialogs/upstream-settings.tsx';
import { number } from '../model/format.ts';
import { Changes, GRANT_NAMES, Health, PinBadge, Revealed, Trust, wantsPerson } from '../parts/upstreams.tsx';
import { href } from '../state/address.ts';
import { refreshAll, useLive } from '../state/live.ts';
import { DialogButton } from '../ui/dialog.tsx';
import { Loaded } from '../ui/loaded.tsx';
import { Empty, Facts, Page, type PageProps, Panel } from '../ui/page.tsx';
import { type Columns, Table } from '../ui/table.tsx';
import { Ago, Foreign, ForeignCode } from '../ui/text.tsx';

const TOOL_COLUMNS: Columns<OfferedTool> = {
  Tool: { cell: ({ name }) => <ForeignCode text={reveal(name)} />, by: ({ name }) => name },
  State: { cell: ({ state }) => <PinBadge state={state} />, by: ({ state }) => state },
  Description: ({ description }) => (
    <span class="brief">
      <Revealed text={description} />
    </span>
  ),
};

const toolDetail = ({ definition, digest }: OfferedTool): VNode => (
  <div class="stack">
    <pre class="definition">{reveal(JSON.stringify(definition, null, 2))}</pre>
    <Facts of={{ Digest: <ForeignCode text={digest} /> }} />
  </div>
);

const oauthFacts = (oauth: NonNullable<Upstream['oauth']>): Record<string, ComponentChildren> => ({
  OAuth: GRANT_NAMES[oauth.grant],
  'Last sign-in': oauth.signedInAt && <Ago at={oauth.signedInAt} />,
  Client: oauth.clientId && <ForeignCode text={oauth.clientId} />,
  'Client secret': oauth.hasSecret && (
    <Foreign text={oauth.secretIssuer ? `goes only to ${oauth.secretIssuer}` : 'not used yet'} />
  ),
  Scope: oauth.scope && <ForeignCode text={oauth.scope} />,
});

const Settings = (upstream: Upstream): VNode => (
  <Facts
    of={{
      URL: <ForeignCode text={upstream.url} />,
      Health: <Health {...upstream} />,
      'Failing since': upstream.failing && <Ago at={upstream.failing.since} />,
      Trust: <Trust {...upstream} />,
      'Secret headers': <Foreign text={upstream.headerNames.join(', ')} />,
      ...(upstream.oauth && oauthFacts(upstream.oauth)),
      'Cost per exchange': number(upstream.cost.perExchange),
      Pinned: upstream.pin ? 'yes' : 'no',
      'Arguments checked': upstream.checkArguments ? 'yes' : 'no',
      'Told of roots': upstream.declareRoots ? 'yes' : 'no',
      'Told who calls': upstream.identify ? 'yes' : 'no',
      Timeout: `${upstream.timeoutSeconds} s`,
    }}
  />
);

function Review({ name, offer }: { name: string; offer: Offer }): VNode | null {
  const withheld = withheldOf(offer);
  if (withheld.length === 0) return null;
  const all = <AcceptChanges name={name} changes={withheld} />;
  return (
    <Panel
      title="Withheld until you accept"
      about="No agent is shown these, or can call them."
      tone="urgent"
      actions={
        withheld.length > 1 && <DialogButton label="Accept all" does="acceptUpstreamTools" dialog={all} />
      }
    >
      {withheld.map((each) => (
        <div class="review" key={each.digest}>
          <Changes of={each} />
          <DialogButton
            label="Accept"
            look="small"
            does="acceptUpstreamTools"
            dialog={<AcceptChanges name={name} changes={[each]} />}
          />
        </div>
      ))}
    </Panel>
  );
}

function Offered({ name, offer }: { name: string; offer: Offer }): VNode {
  const { problem, status, items, skipped, instructions } = offer;
  if (status !== 'ok')
    return (
      <p class="notice bad" role="alert">
        <strong>
          {name} is {status}.
        </strong>{' '}
        <Foreign text={problem} />
      </p>
    );
  return (
    <>
      <Review name={name} offer={offer} />
      <Panel
        title="Its tools"
        actions={
          <DialogButton
            label="Grant tools"
            does="createGrant"
            dialog={<GrantTools name={name} tools={items} />}
          />
        }
      >
        <Table
          rows={items}
          columns={TOOL_COLUMNS}
          rowKey="name"
          detail={toolDetail}
          empty={<Empty title="It offers no tools" />}
        />
      </Panel>
      {skipped.length > 0 && (
        <Panel title="Left out" about="No client could use these tools.">
          <ul class="plain padded">
            {skipped.map((tool) => (
              <li>
                <ForeignCode text={reveal(tool.name ?? '(no name)')} /> <Revealed text={tool.reason} />
              </li>
            ))}
          </ul>
        </Panel>
      )}
      {instructions && (
        <Panel
          title="Instructions"
          about="What it tells the agents that hold a grant for it."
          actions={<PinBadge state={instructions.state} />}
        >
          <p class="padded">
            <Revealed text={instructions.text} />
          </p>
        </Panel>
      )}
    </>
  );
}

export function UpstreamPage({ id: name }: PageProps): VNode {
  // Each of these reads is a request to somebody else's server.
  const offer = useLive((api) => api.listUpstreamTools({ name }), [name], 'onDemand');
  const upstream = useLive((api) => api.getUpstream({ name }), [name]);
  const actions = (
    <>
      <a href={href('audit', { resource: `tools/${name}` })}>Audit log</a>
      <button type="button" onClick={refreshAll}>
        Ask again
      </button>
      {upstream.data && wantsPerson(upstream.data) && (
        <DialogButton
          label="Sign in"
          does="authorizeUpstream"
          look={offer.data?.status === 'unauthorized' ? 'primary' : undefined}
          dialog={<SignIn name={name} />}
        />
      )}
      {upstream.data && (
        <DialogButton label="Edit" does="putUpstream" dialog={<EditUpstream upstream={upstream.data} />} />
      )}
      <DialogButton
        label="Remove"
        look="danger"
        does="deleteUpstream"
        dialog={<RemoveUpstream name={name} />}
      />
    </>
  );
  return (
    <Page title={name} about="An MCP server, and what it offers when asked now." actions={actions}>
      <Loaded live={upstream}>
        {(found) => (
          <>
            <section class="panel" aria-label="Settings">
              <Settings {...found} />
            </section>
            <Loaded live={offer}>{(data) => <Offered name={name} offer={data} />}</Loaded>
          </>
        )}
      </Loaded>
    </Page>
  );
}
