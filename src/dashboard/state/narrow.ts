import { useState } from 'preact/hooks';
import { useListener } from './listener.ts';

/** The width at which the style sheets turn to their phone layout. */
const phone = matchMedia('(width < 640px)');

export function useIsNarrow(): boolean {
  const [isNarrow, setNarrow] = useState(phone.matches);
  useListener(phone, 'change', () => setNarrow(phone.matches));
  return isNarrow;
}
