import { useEffect, useState } from 'preact/hooks';

/** The width at which the style sheets turn to their phone layout. */
const phone = matchMedia('(width < 640px)');

export function useIsNarrow(): boolean {
  const [isNarrow, setNarrow] = useState(phone.matches);
  useEffect(() => {
    const follow = (): void => setNarrow(phone.matches);
    phone.addEventListener('change', follow);
    return () => phone.removeEventListener('change', follow);
  }, []);
  return isNarrow;
}
