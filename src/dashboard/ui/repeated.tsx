import type { ComponentChildren, VNode } from 'preact';
import { useRef, useState } from 'preact/hooks';

interface Props {
  /** What one is called, such as "Capability". */
  name: string;
  atFirst: number;
  /** The fewest that may be left. */
  least: number;
  /** `key` is the place that it had at first, or a higher number if it was added. */
  children: (index: number, key: number) => ComponentChildren;
}

/** Groups of fields that can be added and removed. */
export function Repeated({ name, atFirst, least, children }: Props): VNode {
  const [keys, setKeys] = useState(Array.from({ length: atFirst }, (_, index) => index));
  const nextKey = useRef(keys.length);
  const add = useRef<HTMLButtonElement>(null);

  function change(next: number[]): void {
    setKeys(next);
    // Once it is drawn: the focus goes to a new row, and the form hears of it as of any other edit.
    setTimeout(() => {
      const added = next.length > keys.length && add.current?.previousElementSibling?.querySelector('input');
      (added || add.current)?.focus();
      add.current?.dispatchEvent(new Event('input', { bubbles: true }));
    });
  }

  return (
    <div class="stack">
      {keys.map((key, index) => (
        <div key={key} class="repeated" role="group" aria-label={`${name} ${index + 1}`}>
          {children(index, key)}
          {keys.length > least && (
            <button type="button" class="small" onClick={() => change(keys.filter((each) => each !== key))}>
              Remove
            </button>
          )}
        </div>
      ))}
      <button
        ref={add}
        type="button"
        class="small start"
        onClick={() => change([...keys, nextKey.current++])}
      >
        Add a {name.toLowerCase()}
      </button>
    </div>
  );
}
