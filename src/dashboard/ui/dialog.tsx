import { type ComponentChildren, createContext, type VNode } from 'preact';
import { useContext, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { useListener } from '../state/listener.ts';

const Show = createContext<(dialog: VNode | null) => void>(() => undefined);

/** Dialogs live above the page, so that one outlasts the row whose button opened it. */
export function DialogHost({ children }: { children: ComponentChildren }): VNode {
  const [dialog, show] = useState<VNode | null>(null);
  useListener(window, 'hashchange', () => show(null));
  return (
    <Show.Provider value={show}>
      {children}
      {dialog}
    </Show.Provider>
  );
}

export function DialogButton({
  label,
  dialog,
  look,
}: {
  label: string;
  dialog: VNode;
  look?: string;
}): VNode {
  const show = useContext(Show);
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
