// The fields of a form. Each is named by its path in the request, so that a refusal finds its way back to it.
import { type ComponentChildren, createContext, type InputHTMLAttributes, type VNode } from 'preact';
import { useContext, useId } from 'preact/hooks';
import { type Blame, complaintAbout } from '../model/faults.ts';
import { dateTime } from '../model/format.ts';

/** Why the form was last refused. */
export const Refused = createContext<{ error?: unknown; blame?: Blame }>({});

interface Labelled {
  label: string;
  name: string;
  hint?: string;
}

interface ControlProps {
  id: string;
  'aria-invalid': boolean;
  'aria-describedby': string;
}

/** A label, a control, and below it the hint and what is wrong. */
export function Control(props: Labelled & { children: (control: ControlProps) => VNode }): VNode {
  const { label, name, hint, children } = props;
  const { error, blame = {} } = useContext(Refused);
  const id = useId();
  const complaint = complaintAbout(error, blame, name, label);
  return (
    <div class="field" data-name={name}>
      <label id={`${id}-label`} for={id}>
        {label}
      </label>
      {children({ id, 'aria-invalid': complaint !== undefined, 'aria-describedby': `${id}-notes` })}
      <div id={`${id}-notes`}>
        {complaint && (
          <small class="complaint" role="alert">
            <bdi>{complaint}</bdi>
          </small>
        )}
        {hint && <small class="muted">{hint}</small>}
      </div>
    </div>
  );
}

const VERBATIM = { autocomplete: 'off', autocapitalize: 'off', spellcheck: false } as const;

type FieldProps = Labelled & {
  type?: 'text' | 'number' | 'password' | 'url' | 'datetime-local' | 'file';
} & Pick<
    InputHTMLAttributes,
    'required' | 'placeholder' | 'defaultValue' | 'min' | 'step' | 'maxLength' | 'autofocus' | 'onInput'
  >;

export const Field = ({ label, hint, ...input }: FieldProps): VNode => (
  <Control label={label} name={input.name} hint={hint}>
    {(control) => <input {...VERBATIM} {...control} {...(input as InputHTMLAttributes)} />}
  </Control>
);

/** A time in the browser's zone, to the second if it is filled in. */
export const TimeField = ({ at, ...field }: Labelled & { at?: string | null; required?: boolean }): VNode => (
  <Field
    {...field}
    type="datetime-local"
    step={at ? 1 : undefined}
    defaultValue={at ? dateTime(Date.parse(at)).replace(' ', 'T') : undefined}
  />
);

export const Lines = ({ defaultValue, ...field }: Labelled & { defaultValue?: string }): VNode => (
  <Control {...field}>
    {(control) => <textarea {...VERBATIM} {...control} name={field.name} defaultValue={defaultValue} />}
  </Control>
);

export const Select = ({
  of,
  chosen,
  ...field
}: Labelled & { of: readonly string[]; chosen?: string }): VNode => (
  <Control {...field}>
    {(control) => (
      <select {...control} name={field.name}>
        {of.map((option) => (
          <option selected={option === chosen}>{option}</option>
        ))}
      </select>
    )}
  </Control>
);

export function Check(props: { label: string; name: string; value?: string; isOn?: boolean }): VNode {
  return (
    <label class="check">
      <input type="checkbox" name={props.name} value={props.value ?? 'yes'} defaultChecked={props.isOn} />
      {props.label}
    </label>
  );
}

/** Several of `Check` that make one field. */
export const Checks = ({ children, ...field }: Labelled & { children: ComponentChildren }): VNode => (
  <Control {...field}>
    {({ id, ...control }) => (
      <div class="actions" role="group" aria-labelledby={`${id}-label`} {...control}>
        {children}
      </div>
    )}
  </Control>
);
