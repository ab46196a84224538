import { type ComponentChildren, createContext, Fragment, type VNode } from 'preact';
import { useContext, useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { OperationName } from '../../client/index.ts';
import { useListener } from '../state/listener.ts';
import { useMay } from '../state/may.ts';

/** Shows a dialog, after any that is open. With null, it closes the one that is open. */
const Show = createContext<(dialog: VNode | null) => void>(() => undefined);

export const useShowDialog = (): ((dialog: VNode) => void) => useContext(Show);

/** Dialogs live above the page, so that one outlasts the row whose button opened it. */
export function DialogHost({ children }: { children: ComponentChildren }): VNode {
  const [queue, setQueue] = useState<VNode[]>([]);
  const shown = useRef(0);
  function show(dialog: VNode | null): void {
    const next = dialog && <Fragment key={shown.current++}>{dialog}</Fragment>;
    setQueue((dialogs) => (next ? [...dialogs, next] : dialogs.slice(1)));
  }
  useListener(window, 'hashchange', () => show(null));
  return (
    <Show.Provider value={show}>
      {children}
      {queue[0]}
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

export function Dialog({ title, children }: { title: string; children: ComponentChildren }): VNode {
  const show = useContext(Show);
  const element = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => element.current?.showModal(), []);
  function onClose(): void {
    // One that has left the page already must not close the next.
    if (!element.current) return;
    // The browser gives the focus back to the opener, but that may have gone with what it ended.
    if (!document.activeElement?.closest('main, nav'))
      document.querySelector('main')?.focus({ preventScroll: true });
    show(null);
  }
  return (
    <dialog ref={element} aria-labelledby="dialog-title" onClose={onClose}>
      <h2 id="dialog-title">{title}</h2>
      {children}
    </dialog>
  );
}

export function CloseButton({ children, takesFocus }: { children: string; takesFocus?: boolean }): VNode {
  const button = useRef<HTMLButtonElement>(null);
  useLayoutEffect(() => {
    if (takesFocus) button.current?.focus();
  }, []);
  return (
    <button
      ref={button}
      type="button"
      autofocus={takesFocus}
      onClick={() => button.current?.closest('dialog')?.close()}
    >
      {children}
    </button>
  );
}
