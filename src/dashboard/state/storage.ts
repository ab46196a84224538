export interface StoredValue {
  get(): string | null;
  set(value: string | null): void;
}

/** One stored value. Where the browser blocks storage, it lasts until the page is reloaded. */
export function storedValue(area: 'sessionStorage' | 'localStorage', name: string): StoredValue {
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
