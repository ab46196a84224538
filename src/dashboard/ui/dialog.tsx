import { type ComponentChildren, createContext, type VNode } from 'preact';
import { useContext, useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { OperationName } from '../../client/index.ts';
import { useListener } from '../state/listener.ts';
import { useMay } from '../state/may.ts';

const Show = createContext<(dialog: VNode | null) => void>(() => undefined);

/** Dialogs live above the page, so that one outlasts the row whose button opened it. */
export function DialogHost({ children }: { children: ComponentChildren }): VNode {
  const [dialog, show] = useState<VNode | null>(null);
  return (
    <Show.Provider value={show}>
      {children}
      {dialog}
    </Show.Provider>
  );
}

interface ButtonProps {
  label: string;
  /** The operation that the dialog calls. A key whose role may not call it sees no button. */
  does: OperationName;
  dialog: VNode;
  look?: string;
}

export function DialogButton({ label, does, dialog, look }: ButtonProps): VNode | null {
  const show = useContext(Show);
  if (!useMay(does)) return null;
  return (
    <button type="button" class={look} aria-haspopup="dialog" onClick={() => show(dialog)}>
      {label}
    </button>
  );
}

interface DialogProps {
  title: string;
  /** While this is set, only the dialog's own buttons close it: not Escape, nor Back, nor a reload unasked. */
  isHeld?: boolean;
  children: ComponentChildren;
}

export function Dialog({ title, isHeld = false, children }: DialogProps): VNode {
  const show = useContext(Show);
  const element = useRef<HTMLDialogElement>(null);
  const held = useRef(isHeld);
  held.current = isHeld;
  useLayoutEffect(() => element.current?.showModal(), []);
  useListener(window, 'hashchange', () => held.current || show(null));
  useListener(window, 'beforeunload', (event) => held.current && event.preventDefault());
  function onClose(): void {
    // A browser lets a page refuse one Escape, but not two in a row.
    if (held.current && element.current?.returnValue !== 'done') return element.current?.showModal();
    // The browser gives the focus back to the opener, but that may have gone with what it ended.
    if (!document.activeElement?.closest('main, nav'))
      document.querySelector('main')?.focus({ preventScroll: true });
    show(null);
  }
  return (
    <dialog
      ref={element}
      aria-labelledby="dialog-title"
      onCancel={(event) => isHeld && event.preventDefault()}
      onClose={onClose}
      // Following a link is as deliberate as pressing Done.
      onClick={({ target }) => (target as Element).closest('a[href^="#"]') && element.current?.close('done')}
    >
      <h2 id="dialog-title">{title}</h2>
      {children}
    </dialog>
  );
}

/** A dialog's content when there is nothing to do but read it. */
export const Closable = ({ children }: { children: ComponentChildren }): VNode => (
  <div class="stack">
    {children}
    <footer>
      <CloseButton takesFocus>Close</CloseButton>
    </footer>
  </div>
);

export function CloseButton(props: { children: string; takesFocus?: boolean; isDisabled?: boolean }): VNode {
  const { children, takesFocus, isDisabled } = props;
  const button = useRef<HTMLButtonElement>(null);
  useLayoutEffect(() => {
    if (takesFocus) button.current?.focus();
  }, []);
  return (
    <button
      ref={button}
      type="button"
      autofocus={takesFocus}
      disabled={isDisabled}
      onClick={() => button.current?.closest('dialog')?.close('done')}
    >
      {children}
    </button>
  );
}
