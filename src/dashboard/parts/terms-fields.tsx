// The fields for a grant's terms, and how they are read. New grant, Narrow and the ceiling share them.
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Capability, Constraints } from '../../client/index.ts';
import { ACTIONS } from '../../contract/capabilities.ts';
import { Check, Checks, Field, Lines, TimeField, type Values } from '../ui/form.tsx';
import { Repeated } from '../ui/repeated.tsx';
import { PolicyFields, quotaIn, rulesIn } from './policy-fields.tsx';

const RESOURCES =
  'messages/AGENT, files/PATH, tools/UPSTREAM/TOOL, resources/UPSTREAM, prompts/UPSTREAM/PROMPT or agents.';

export function capabilitiesIn(values: Values, index = 0): Capability[] {
  const name = `capabilities.${index}`;
  if (!values.has(`${name}.resource`)) return [];
  const capability: Capability = {
    resource: values.text(`${name}.resource`),
    actions: values.all(`${name}.actions`) as Capability['actions'],
    scope: values.has(`${name}.scope`) ? 'exact' : 'descendants',
  };
  return [capability, ...capabilitiesIn(values, index + 1)];
}

export const constraintsIn = (values: Values): Constraints => ({
  purposes: values.lines('constraints.purposes'),
  notBefore: values.time('constraints.notBefore'),
  expiresAt: values.time('constraints.expiresAt'),
  maxUses: values.number('constraints.maxUses'),
  budget: values.number('constraints.budget'),
  delegationDepth: values.number('constraints.delegationDepth'),
  flowCeiling: values.has('constraints.flowCeiling') ? 'trusted' : undefined,
  rules: rulesIn(values),
  quota: quotaIn(values),
});

function OneCapability({ index, given }: { index: number; given?: Capability }): VNode {
  const name = `capabilities.${index}`;
  const [resource, setResource] = useState(given?.resource ?? '');
  const tree = /[^/\s]+/.exec(resource)?.[0];
  const known: readonly Capability['actions'][number][] =
    Object.entries(ACTIONS).find(([each]) => each === tree)?.[1] ?? [];
  const offered = known.length > 1 || given?.actions.includes('*') ? [...known, '*' as const] : known;
  return (
    <>
      <Field
        label="Resource"
        name={`${name}.resource`}
        defaultValue={given?.resource}
        hint={index === 0 ? RESOURCES : undefined}
        onInput={(event) => setResource(event.currentTarget.value)}
        required
      />
      <Checks
        label="Actions"
        name={`${name}.actions`}
        hint={known.length === 0 ? 'They depend on the resource.' : undefined}
      >
        {offered.map((action) => (
          <Check
            key={`${tree} ${action}`}
            label={action === '*' ? 'every action' : action}
            name={`${name}.actions`}
            value={action}
            isOn={offered.length === 1 || given?.actions.includes(action)}
          />
        ))}
      </Checks>
      <Check
        label="This path alone, and nothing below it"
        name={`${name}.scope`}
        isOn={given?.scope === 'exact'}
      />
    </>
  );
}

interface CapabilitiesProps {
  /** Without any, it begins with one that is empty. */
  given?: Capability[];
  /** The fewest that may be left. */
  least?: number;
}

export const CapabilityFields = ({ given, least = 1 }: CapabilitiesProps): VNode => (
  <Repeated name="Capability" atFirst={given?.length ?? 1} least={least}>
    {(index, key) => <OneCapability index={index} given={given?.[key]} />}
  </Repeated>
);

export function ConstraintFields({ given = {} }: { given?: Constraints }): VNode {
  const amount = (label: string, name: 'maxUses' | 'budget' | 'delegationDepth', unset: string): VNode => (
    <Field
      label={label}
      name={`constraints.${name}`}
      type="number"
      min={0}
      placeholder={unset}
      defaultValue={given[name]?.toString()}
    />
  );
  return (
    <>
      <div class="fields">
        <TimeField label="Start" name="constraints.notBefore" at={given.notBefore} />
        <TimeField label="Expiry" name="constraints.expiresAt" at={given.expiresAt} />
        {amount('Most uses', 'maxUses', 'no limit')}
        {amount('Tool budget', 'budget', 'no limit')}
        {amount('Delegation depth', 'delegationDepth', '0')}
        <Lines
          label="Purposes (one a line)"
          name="constraints.purposes"
          hint="With none, it serves any."
          defaultValue={given.purposes?.join('\n')}
        />
      </div>
      <Check
        label="Refuse text that was copied from an untrusted tool"
        name="constraints.flowCeiling"
        isOn={given.flowCeiling === 'trusted'}
      />
      <PolicyFields given={given} />
    </>
  );
}
