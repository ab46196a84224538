export interface Slot {
  get(): string | null;
  set(value: string | null): void;
}

/** One stored value. Where the browser blocks storage, it lasts until the page is reloaded. */
export function slot(area: 'sessionStorage' | 'localStorage', name: string): Slot {
  let fallback: string | null = null;
  return {
    get() {
      try {
        return window[area].getItem(name) ?? fallback;
      } catch {
        return fallback;
      }
    },
    set(value) {
      try {
        if (value === null) window[area].removeItem(name);
        else window[area].setItem(name, value);
      } catch {
        fallback = value;
      }
    },
  };
}
