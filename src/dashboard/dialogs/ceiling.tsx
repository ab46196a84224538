import type { VNode } from 'preact';
import { useRef, useState } from 'preact/hooks';
import type { Client } from '../../client/index.ts';
import { Capability } from '../../contract/capabilities.ts';
import { count } from '../model/format.ts';
import { beyond } from '../model/grants.ts';
import { capabilitiesIn, CapabilityFields } from '../parts/terms-fields.tsx';
import { everything } from '../state/lists.ts';
import { useLive } from '../state/live.ts';
import { Some } from '../ui/figures.tsx';
import { Check } from '../ui/form.tsx';
import { Loaded } from '../ui/loaded.tsx';
import { TakeBack } from '../ui/take-back.tsx';
import { Values } from '../ui/values.ts';
import { Effective, grantLine, Warnings } from './grants.tsx';

type Ceiling = Capability[] | null;

/** The ceiling is replaced whole, so one that was read earlier could undo a colleague's change. */
async function requireUnchanged(api: Client, shown: Ceiling): Promise<void> {
  const { capabilities } = await api.getCeiling({});
  if (JSON.stringify(capabilities) !== JSON.stringify(shown))
    throw new Error('The ceiling has been changed since you opened this. Close it and look again.');
}

/** The fields, and below them the grants that they would cut as they stand. */
function CeilingFields({ given }: { given: Ceiling }): VNode {
  const grants = useLive((api) => everything(api, 'listGrants', { status: 'active' }));
  const [typed, setTyped] = useState<Capability[] | undefined>(given ?? undefined);
  function onInput(form: HTMLFormElement | null): void {
    const data = new FormData(form ?? undefined);
    setTyped(Capability.array().safeParse(capabilitiesIn(new Values(data, data))).data);
  }
  return (
    <div class="stack" onInput={(event) => onInput(event.currentTarget.closest('form'))}>
      <CapabilityFields given={given ?? undefined} least={0} />
      <div role="status">
        <Loaded live={grants}>
          {(all) => {
            if (!typed) return <p class="muted">Fill in each capability to see which grants it cuts.</p>;
            const cut = beyond(typed, all);
            if (cut.length === 0) return <p>Every live grant fits under it.</p>;
            return (
              <div class="notice urgent">
                <Some title={`This cuts ${count(cut.length, 'grant')} for good`} of={cut} show={grantLine} />
              </div>
            );
          }}
        </Loaded>
      </div>
    </div>
  );
}

export function SetCeiling({ ceiling }: { ceiling: Ceiling }): VNode {
  // A repeat would find its own change, and take it for another's.
  const checked = useRef<Values>(undefined);
  return (
    <TakeBack
      title="Set the ceiling"
      verb="Set ceiling"
      act={async (api, values) => {
        if (checked.current !== values) await requireUnchanged(api, ceiling);
        checked.current = values;
        const answer = await api.setCeiling({
          capabilities: capabilitiesIn(values),
          closeTurns: values.has('closeTurns'),
        });
        const report = (
          <>
            <Effective of={answer} values={values} />
            {answer.warnings && <Warnings of={answer.warnings} />}
          </>
        );
        return { ...answer, report };
      }}
    >
      <p>Grants lose whatever is not listed here. Raising the ceiling later helps only new grants.</p>
      <CeilingFields given={ceiling} />
      <Check
        label="Close the turns that hold a grant which it cuts, so that it applies now"
        name="closeTurns"
        isOn
      />
    </TakeBack>
  );
}

export const RemoveCeiling = (): VNode => (
  <TakeBack
    title="Remove the ceiling"
    verb="Remove ceiling"
    act={async (api) => {
      const { complete } = await api.setCeiling({ capabilities: null });
      return { complete, report: <p>There is no ceiling.</p> };
    }}
  >
    <p>An owner will be able to grant anything. Grants that the ceiling has cut stay cut.</p>
  </TakeBack>
);
