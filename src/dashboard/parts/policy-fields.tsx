// The fields for a grant's rules and quota, and how they are read.
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Constraints, Quota, Rule } from '../../client/index.ts';
import { parseJson } from '../../contract/json.ts';
import { ruleText } from '../../contract/rules.ts';
import { Check, Control, Field, Lines, Select, type Values } from '../ui/form.tsx';
import { Repeated } from '../ui/repeated.tsx';
import { Foreign } from '../ui/text.tsx';

/** Each test in words, and a hint for those that take a list. */
const TESTS = {
  max: ['An argument is at most'],
  min: ['An argument is at least'],
  oneOf: ['An argument is one of', 'One a line. 7 is a number, and "7" is text.'],
  maxLength: ['An argument is no longer than'],
  under: ['An argument is a path under', 'One a line, such as docs/public.'],
  hosts: ['An argument is a URL on', 'One a line, such as example.com or *.example.com.'],
  domains: ['An argument is an e-mail address at', 'One a line, such as example.com.'],
  readOnly: ['The tool is read-only'],
  none: ['Nothing: every call fails'],
} as const;
type Test = keyof typeof TESTS;

function typed(text: string): unknown {
  try {
    return parseJson(text);
  } catch {
    return text;
  }
}

function testIn(values: Values, name: string): object {
  const test = values.text(`${name}.test`) as Test;
  if (test === 'none' || test === 'readOnly') return test === 'none' ? {} : { readOnly: true };
  const lines = values.lines(`${name}.${test}`) ?? [];
  const value = test === 'oneOf' ? lines.map(typed) : TESTS[test].length > 1 ? lines : typed(lines.join());
  return {
    argument: values.text(`${name}.argument`),
    [test]: value,
    optional: values.has(`${name}.optional`) || undefined,
  };
}

export function rulesIn(values: Values, index = 0): Rule[] {
  const name = `constraints.rules.${index}`;
  if (!values.has(`${name}.test`)) return [];
  const rule = {
    on: values.optional(`${name}.on`),
    ...testIn(values, name),
    otherwise: values.text(`${name}.otherwise`) as Rule['otherwise'],
    waitSeconds: values.number(`${name}.waitSeconds`),
  };
  return [rule, ...rulesIn(values, index + 1)];
}

export function quotaIn(values: Values): Quota | undefined {
  const [uses, budget, seconds] = ['uses', 'budget', 'seconds'].map((name) =>
    values.number(`constraints.quota.${name}`),
  );
  return (uses ?? budget ?? seconds) === undefined ? undefined : { uses, budget, seconds: seconds ?? 0 };
}

function OneRule({ index }: { index: number }): VNode {
  const name = `constraints.rules.${index}`;
  const [test, setTest] = useState<Test>('max');
  const [label, hint]: readonly [string, string?] = TESTS[test];
  const value = { label: label.replace('An argument', 'It'), name: `${name}.${test}`, hint };
  return (
    <div class="stack">
      <Field
        label="Scope of the rule"
        name={`${name}.on`}
        placeholder="every tool of the grant"
        hint="tools/UPSTREAM or tools/UPSTREAM/TOOL"
      />
      <Control label="Test" name={`${name}.test`}>
        {(control) => (
          <select
            {...control}
            name={`${name}.test`}
            onChange={(event) => setTest(event.currentTarget.value as Test)}
          >
            {Object.entries(TESTS).map(([each, [words]]) => (
              <option value={each}>{words}</option>
            ))}
          </select>
        )}
      </Control>
      {test !== 'none' && test !== 'readOnly' && (
        <>
          <div class="fields">
            <Field label="Argument" name={`${name}.argument`} placeholder="items/*/price" required />
            {hint ? <Lines {...value} /> : <Field {...value} required />}
          </div>
          <Check label="The argument may be left out" name={`${name}.optional`} />
        </>
      )}
      <div class="fields">
        <Select label="Otherwise" name={`${name}.otherwise`} of={['deny', 'ask', 'log']} />
        <Field
          label="Seconds to hold an asking call"
          name={`${name}.waitSeconds`}
          type="number"
          min={0}
          placeholder="0"
        />
      </div>
    </div>
  );
}

export const Rules = ({ of }: { of: Rule[] }): VNode => (
  <ul class="plain">
    {of.map((rule) => (
      <li>
        <Foreign text={ruleText(rule)} />
      </li>
    ))}
  </ul>
);

/** The rules that a grant has are for good, so they are shown and not offered for editing. */
export function PolicyFields({ given: { rules, quota } }: { given: Constraints }): VNode {
  const amount = (label: string, name: keyof Quota, placeholder: string): VNode => (
    <Field
      label={label}
      name={`constraints.quota.${name}`}
      type="number"
      min={0}
      placeholder={placeholder}
      defaultValue={quota?.[name]?.toString()}
    />
  );
  return (
    <>
      <div class="fields">
        {amount('Quota of uses', 'uses', 'no limit')}
        {amount('Quota of budget', 'budget', 'no limit')}
        {amount('Quota window (seconds)', 'seconds', 'such as 3600')}
      </div>
      {rules && <Rules of={rules} />}
      <Repeated name="Rule" atFirst={0} least={0}>
        {(index) => <OneRule index={index} />}
      </Repeated>
    </>
  );
}
