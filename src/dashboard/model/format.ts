const UNITS = [
  ['d', 86_400_000],
  ['h', 3_600_000],
  ['min', 60_000],
  ['s', 1000],
] as const;

export const number = (value: number): string => value.toLocaleString('en');

export const count = (value: number, one: string, many = `${one}s`): string =>
  `${number(value)} ${value === 1 ? one : many}`;

export function duration(ms: number): string {
  const [unit, size] = UNITS.find(([, size]) => ms >= size) ?? ['ms', 1];
  return `${Math.round(ms / size)} ${unit}`;
}

export function relative(atMs: number, nowMs: number): string {
  if (Math.abs(atMs - nowMs) < 2000) return 'just now';
  return atMs > nowMs ? `in ${duration(atMs - nowMs)}` : `${duration(nowMs - atMs)} ago`;
}

/** `2030-01-31 09:00:00` in the browser's time zone. Swedish happens to write it so. */
export const dateTime = (atMs: number): string => new Date(atMs).toLocaleString('sv');
export const timeOfDay = (atMs: number): string => dateTime(atMs).slice(11);

/** The time that was so long ago, as the service takes it. */
export const timeBefore = (ms: number): string => new Date(Date.now() - ms).toISOString();

export function bytes(size: number): string {
  if (size < 1024) return `${size} B`;
  return size < 1024 ** 2 ? `${(size / 1024).toFixed(1)} KiB` : `${(size / 1024 ** 2).toFixed(1)} MiB`;
}

/** Keeps both ends, since names that differ often differ only in their last part. */
export function shorten(text: string, most: number): string {
  if (text.length <= most) return text;
  const tail = Math.floor((most - 1) / 2);
  return `${text.slice(0, most - 1 - tail)}…${text.slice(-tail)}`;
}

/** Whether each word of a search is found in one of the texts. */
export function matches(search: string | undefined, ...texts: (string | null | undefined)[]): boolean {
  if (!search) return true;
  const haystack = texts.join(' ').toLowerCase();
  return search
    .toLowerCase()
    .split(/\s+/)
    .every((word) => haystack.includes(word));
}
