import type { VNode } from 'preact';
import { timeText } from '../../contract/fields.ts';
import { labelOf } from '../model/faults.ts';
import { dateTime } from '../model/format.ts';
import { oneOf, queryValue, setQuery, withoutSecrets } from '../state/address.ts';

interface Filter {
  name: string;
  label: string;
}

/** Narrows what is already on the page, as it is typed. The `/` key comes here. */
export function Find({ label }: { label: string }): VNode {
  return (
    <input
      type="search"
      aria-label={label}
      aria-keyshortcuts="/"
      placeholder={label}
      autocomplete="off"
      ref={(input) => {
        if (input && withoutSecrets(input.value) !== queryValue('find')) input.value = queryValue('find');
      }}
      onInput={(event) => setQuery({ find: event.currentTarget.value })}
    />
  );
}

/** Asks the service again, and so waits for Enter or for the focus to leave. */
export function Exact({ name, label }: Filter): VNode {
  return (
    <input
      type="search"
      aria-label={label}
      placeholder={label}
      autocapitalize="off"
      // A refresh must not undo what is half typed, so the address sets the value only when it changes.
      ref={(input) => {
        const value = queryValue(name);
        if (input && input.dataset.applied !== value) input.value = input.dataset.applied = value;
      }}
      onChange={(event) => setQuery({ [name]: event.currentTarget.value.trim() })}
      onInput={(event) => event.currentTarget.value === '' && setQuery({ [name]: '' })}
    />
  );
}

/** In the browser's time zone here, and in UTC in the address. The `isEnd` of a period takes in all of its second. */
export function TimeFilter({ name, label, isEnd }: Filter & { isEnd?: boolean }): VNode {
  const atMs = Date.parse(queryValue(name));
  const shown = Number.isNaN(atMs) ? '' : dateTime(atMs).replace(' ', 'T');
  return (
    <label class="check time">
      <span>{label}</span>
      <input
        type="datetime-local"
        step={1}
        // A year that is half typed is out of range, and so asks nothing of the service.
        min="1000-01-01T00:00"
        max="9998-12-31T23:59"
        ref={(input) => {
          if (input && input.dataset.applied !== shown && input.value !== shown) input.value = shown;
          if (input) input.dataset.applied = shown;
        }}
        onChange={({ currentTarget: { value, validity } }) => {
          // The keyboard empties one part at a time, and only the first of them is reported as a change.
          if (validity.valid || !value)
            setQuery({ [name]: value && timeText(Date.parse(value) + (isEnd ? 999 : 0)) });
        }}
      />
    </label>
  );
}

interface ChoiceProps<Option> extends Filter {
  /** What it says while nothing is chosen. */
  unset?: string;
  options: readonly Option[];
  wordsFor?: (option: Option) => string;
}

export function Choice<Option extends string>(props: ChoiceProps<Option>): VNode {
  const { name, label, unset = `Any ${label.toLowerCase()}`, options, wordsFor = String } = props;
  return (
    <select aria-label={label} onChange={(event) => setQuery({ [name]: event.currentTarget.value })}>
      <option value="" selected={!oneOf(options, queryValue(name))}>
        {unset}
      </option>
      {options.map((option) => (
        <option value={option} selected={option === queryValue(name)}>
          {wordsFor(option)}
        </option>
      ))}
    </select>
  );
}

export function Toggle({ name, label }: Filter): VNode {
  return (
    <label class="check">
      <input
        type="checkbox"
        checked={Boolean(queryValue(name))}
        onChange={(event) => setQuery({ [name]: event.currentTarget.checked ? 'yes' : '' })}
      />
      {label}
    </label>
  );
}

/** Filters that came with a link and have no field of their own. Each shows as a button that removes it. */
export const Chips = ({ names }: { names: string[] }): VNode[] =>
  names.filter(queryValue).map((name) => (
    <button type="button" class="chip" title="Remove this filter" onClick={() => setQuery({ [name]: '' })}>
      {labelOf(name)}: <bdi>{queryValue(name)}</bdi> ×
    </button>
  ));
