import { useLayoutEffect } from 'preact/hooks';

/** Listens while the component is mounted, with the listener of its first render. */
export function useListener(
  target: EventTarget,
  type: string,
  listener: (event: Event) => void,
  capture = false,
): void {
  useLayoutEffect(() => {
    target.addEventListener(type, listener, capture);
    return () => target.removeEventListener(type, listener, capture);
  }, []);
}
