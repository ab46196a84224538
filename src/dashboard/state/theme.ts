import { storedValue } from './storage.ts';

export const THEMES = ['system', 'light', 'dark'] as const;

const stored = storedValue('localStorage', 'leasehold.theme');

export const storedTheme = (): string => stored.get() ?? 'system';

export function applyTheme(theme: string): void {
  document.documentElement.dataset.theme = theme;
  stored.set(theme === 'system' ? null : theme);
}
