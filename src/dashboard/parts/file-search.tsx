import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Hit } from '../../contract/files.ts';
import { LIMITS } from '../../contract/limits.ts';
import { href } from '../state/address.ts';
import { useLive } from '../state/live.ts';
import { Field, Form } from '../ui/form.tsx';
import { Loading } from '../ui/loaded.tsx';
import { Empty, Panel } from '../ui/page.tsx';
import { type Columns, Table } from '../ui/table.tsx';
import { Foreign } from '../ui/text.tsx';

const MOST = LIMITS.searchHits.most;

const COLUMNS: Columns<Hit> = {
  File: ({ path }) => (
    <a href={href('files', { under: path })}>
      <Foreign text={path} />
    </a>
  ),
  'Around the match': ({ snippet }) => <Foreign text={snippet} />,
};

/** The words stay out of the address, since they may be what leaked. Each search is logged, so none is repeated unasked. */
export function FileSearch({ under }: { under: string | undefined }): VNode {
  const [asked, setAsked] = useState<{ query: string; roots?: string[]; id: string }>();
  const { data, error } = useLive(
    async (api) => asked && api.search({ query: asked.query, roots: asked.roots, limit: MOST }),
    [asked],
    'once',
  );
  return (
    <Panel
      title="Search their text"
      about={data?.items.length === MOST && `These are the best ${MOST} hits.`}
    >
      <Form
        look="question"
        error={error}
        onSubmit={(values) =>
          setAsked({ query: values.text('query'), roots: under ? [under] : undefined, id: values.requestId })
        }
      >
        <Field
          label="Words"
          name="query"
          hint={`All must occur. Put a phrase in quotes.${under ? ` It looks under ${under}.` : ''}`}
          required
        />
        <button>Search</button>
      </Form>
      {data ? (
        <Table
          rows={data.items}
          columns={COLUMNS}
          rowKey="path"
          empty={<Empty title="No file has those words" />}
        />
      ) : (
        asked && error === undefined && <Loading what="Searching" />
      )}
    </Panel>
  );
}
