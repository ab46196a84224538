// The tests that a rule can put to one value. Each fails a value of another type.
import { digitsOf, sortedJson } from '../contract/json.ts';
import { HOST, isLongInteger, LEAVES_A_FOLDER, type Tests, valueOf } from '../contract/rules.ts';

/** Past any bound that a rule can state, and too slow to read exactly. */
const MOST_DIGITS = 400;

/** Most text is, and is spared the slow work of Unicode. */
export const isAscii = (text: string): boolean => !/[^ -~]/.test(text);

/** The number that the upstream will read, which for a long integer is not the nearest double. */
function numberSent(value: unknown): number | bigint {
  if (typeof value === 'number') {
    if (!Number.isFinite(value)) return NaN;
    const size = Math.abs(value);
    return size > Number.MAX_SAFE_INTEGER && size < 1e21 ? BigInt(String(value)) : value;
  }
  const digits = digitsOf(value);
  if (digits === undefined) return NaN;
  return digits.length > MOST_DIGITS ? Number(digits) : BigInt(digits);
}

function equals(value: unknown, choice: unknown): boolean {
  if (typeof choice === 'number' || isLongInteger(choice)) {
    const [sent, wanted] = [numberSent(value), valueOf(choice)];
    return sent >= wanted && sent <= wanted;
  }
  if (typeof choice !== 'object' || typeof value !== 'object') return value === choice;
  return sortedJson(value) === sortedJson(choice);
}

function isNoLonger(value: unknown, most: number): boolean {
  if (typeof value !== 'string') return Array.isArray(value) && value.length <= most;
  // A character is one or two UTF-16 units.
  return value.length <= most || (value.length <= 2 * most && Array.from(value).length <= most);
}

function isUnder(path: string, folders: string[]): boolean {
  // A server that normalises names reads a full-width dot or slash as the plain one.
  // guard: path-stays-in-its-folder
  if (LEAVES_A_FOLDER.test(isAscii(path) ? path : path.normalize('NFKC'))) return false;
  return folders.some((folder) => {
    const end = folder.length - Number(folder.endsWith('/'));
    return path !== '' && path.startsWith(folder.slice(0, end)) && (path[end] ?? '/') === '/';
  });
}

/** Some parsers end the host only at a slash, and take all before an "@" for credentials. */
const URL_FORM = new RegExp(String.raw`^(https?)://${HOST}(?![^/]*@)(?:[/?#][^\\\s\0-\x1f]*)?$`, 'i');

function isOnHost(url: string, hosts: string[]): boolean {
  const [, scheme, name, given] = URL_FORM.exec(url) ?? [];
  if (!scheme || !name) return false;
  const usualPort = scheme.length === 'https'.length ? 443 : 80;
  const [host, port] = [name.toLowerCase(), given === undefined ? usualPort : Number(given)];
  const isAllowed = (spelling: string): boolean =>
    hosts.some((allowed) =>
      allowed.startsWith('*.') ? spelling.endsWith(allowed.slice(1)) : spelling === allowed,
    );
  return (port === usualPort && isAllowed(host)) || isAllowed(`${host}:${port}`);
}

/** No quotes, comments, lists or routes, by which one string can name another mailbox. */
const ADDRESS = /^[a-z0-9.'+=_&#-]+@([a-z0-9_.-]+)$/i;

const isAtDomain = (address: string, domains: string[]): boolean =>
  domains.includes(ADDRESS.exec(address)?.[1]?.toLowerCase() ?? '');

export function passes(
  value: unknown,
  { oneOf, min, max, maxLength, under, hosts, domains }: Tests,
): boolean {
  const isText = typeof value === 'string';
  return (
    (!oneOf || oneOf.some((choice) => equals(value, choice))) &&
    (min === undefined || numberSent(value) >= valueOf(min)) &&
    (max === undefined || numberSent(value) <= valueOf(max)) &&
    (maxLength === undefined || isNoLonger(value, maxLength)) &&
    (!under || (isText && isUnder(value, under))) &&
    (!hosts || (isText && isOnHost(value, hosts))) &&
    (!domains || (isText && isAtDomain(value, domains)))
  );
}
