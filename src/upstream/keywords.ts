// The JSON Schema keywords that are checked. One that is missing here, or is written in an odd way, is "unsure".
import { LIMITS } from '../contract/limits.ts';
import { isObject, type JsonObject, member, numberOf } from './json.ts';
import { TYPES } from './schemas.ts';
import { all, flaw, type Flaw, isFlaw, type Place, type Verdict } from './verdicts.ts';

type Keyword = (given: unknown, place: Place) => Verdict;

const MOST_SHOWN = { choices: 30, forms: 3 };
const CHARS_PER_STEP = 100;

/** These refuse nothing by themselves. */
export const ANNOTATIONS = new Set([
  '$schema',
  '$comment',
  '$defs',
  'definitions',
  'title',
  'description',
  'default',
  'examples',
  'then',
  'else',
]);

const within = (path: string, name: string): string => (path ? `${path}.${name}` : name);
const named = (type: string): string =>
  type === 'null' ? type : `${/^[aio]/.test(type) ? 'an' : 'a'} ${type}`;
const listed = (words: string[]): string =>
  words.slice(0, MOST_SHOWN.choices).join(', ') + (words.length > MOST_SHOWN.choices ? ' and more' : '');
/** Past this, two different integers may be the same double. */
const isExact = (number: number): boolean => Math.abs(number) <= Number.MAX_SAFE_INTEGER;

function typeOf(value: unknown): string {
  if (value === null) return 'null';
  if (Array.isArray(value)) return 'array';
  return numberOf(value) === undefined ? typeof value : 'number';
}

function wrongType(types: string[], { value, path }: Place): Flaw {
  const found = types.includes('integer') && typeof value === 'number' ? String(value) : named(typeOf(value));
  return { ...flaw(path, () => `must be ${types.map(named).join(' or ')}, not ${found}`), types };
}

const type: Keyword = (given, place) => {
  const types = [given].flat();
  place.spend(types.length);
  const known = TYPES.filter((each) => types.includes(each)).reverse();
  if (known.length === 0 || known.length < types.length) return 'unsure';
  const isInteger = Number.isInteger(numberOf(place.value));
  return known.includes(typeOf(place.value)) || (isInteger && known.includes('integer'))
    ? 'fits'
    : wrongType(known, place);
};

/** False only if they surely differ. */
function mayBeSame(a: unknown, b: unknown, spend: Place['spend']): boolean {
  spend(1 + (typeof a === 'string' ? a.length / CHARS_PER_STEP : 0));
  if (Array.isArray(a))
    return Array.isArray(b) && a.length === b.length && a.every((each, at) => mayBeSame(each, b[at], spend));
  if (!isObject(a) || !isObject(b)) return (numberOf(a) ?? a) === (numberOf(b) ?? b);
  const [names, others] = [Object.keys(a), Object.keys(b)];
  spend(names.length + others.length);
  return names.length === others.length && names.every((name) => mayBeSame(a[name], member(b, name), spend));
}

const choices: Keyword = (given, { value, path, spend }) => {
  if (!Array.isArray(given) || given.length === 0) return 'unsure';
  if (!given.some((choice) => mayBeSame(choice, value, spend)))
    return flaw(
      path,
      () =>
        `must be ${given.length > 1 ? 'one of ' : ''}${listed(given.map((choice) => JSON.stringify(choice)))}`,
    );
  const mayBeRounded =
    (typeof value === 'object' && value !== null) || (typeof value === 'number' && !isExact(value));
  return mayBeRounded ? 'unsure' : 'fits';
};

/** `side` is 1 for a lower bound and -1 for an upper one. Draft 4 makes a bound exclusive with a flag beside it. */
const bound =
  (side: 1 | -1, isExclusive: (schema: JsonObject) => boolean): Keyword =>
  (given, { schema, value, path }) => {
    const [number, limit] = [numberOf(value), numberOf(given)];
    if (number === undefined) return 'fits';
    if (limit === undefined || (number === limit && !isExact(limit))) return 'unsure';
    if (number === limit ? !isExclusive(schema) : side * number > side * limit) return 'fits';
    const [inclusive, exclusive] = side > 0 ? ['at least', 'more than'] : ['at most', 'less than'];
    return flaw(
      path,
      () => `must be ${isExclusive(schema) ? exclusive : inclusive} ${JSON.stringify(given)}`,
    );
  };

/** Validators disagree on fractions, which doubles cannot hold exactly. */
const multipleOf: Keyword = (given, { value, path }) => {
  if (numberOf(value) === undefined) return 'fits';
  if (!Number.isSafeInteger(value) || !Number.isSafeInteger(given) || Number(given) < 1) return 'unsure';
  return Number(value) % Number(given) === 0
    ? 'fits'
    : flaw(path, () => `must be a multiple of ${Number(given)}`);
};

function sizeOf({ value, spend }: Place): number {
  if (Array.isArray(value)) return value.length;
  if (typeof value !== 'string') return namesOf(value, spend).length;
  spend(value.length / CHARS_PER_STEP);
  return value.replace(/[\u{10000}-\u{10ffff}]/gu, '_').length;
}

const size =
  (side: 1 | -1, ofType: string, unit: string): Keyword =>
  (given, place) => {
    if (typeOf(place.value) !== ofType) return 'fits';
    if (typeof given !== 'number') return 'unsure';
    const found = sizeOf(place);
    if (side * found >= side * given) return 'fits';
    return flaw(
      place.path,
      () =>
        `must have ${side > 0 ? 'at least' : 'at most'} ${given} ${unit}${given === 1 ? '' : 's'}, not ${found}`,
    );
  };

function namesOf(value: unknown, spend: Place['spend']): string[] {
  const names = isObject(value) ? Object.keys(value) : [];
  spend(names.length);
  return names;
}

const required: Keyword = (given, { schema, value, path, spend }) => {
  if (!isObject(value)) return 'fits';
  if (!Array.isArray(given)) return 'unsure';
  spend(given.length);
  return all(given, (name: unknown) => {
    if (typeof name !== 'string') return 'unsure';
    if (Object.hasOwn(value, name)) return 'fits';
    // Generators list a field with a default as required, though the server fills it in.
    const hasDefault = member(member(schema.properties, name), 'default') !== undefined;
    return hasDefault ? 'unsure' : flaw(within(path, name), () => 'is required');
  });
};

const dependentRequired: Keyword = (given, place) =>
  all(namesOf(place.value, place.spend), (name) => {
    const verdict = required(member(given, name) ?? [], place);
    return isFlaw(verdict) ? flaw(verdict.path, () => `is required with ${name}`) : verdict;
  });

const properties: Keyword = (given, { value, path, check, spend }) =>
  isObject(given)
    ? all(namesOf(value, spend), (name) =>
        Object.hasOwn(given, name) ? check(given[name], member(value, name), within(path, name)) : 'fits',
      )
    : 'unsure';

const additionalProperties: Keyword = (given, { schema, value, path, check, spend }) => {
  const { properties: known = {}, patternProperties } = schema;
  if (!isObject(known) || patternProperties !== undefined) return 'unsure';
  return all(namesOf(value, spend), (name) => {
    if (Object.hasOwn(known, name)) return 'fits';
    if (given !== false) return check(given, member(value, name), within(path, name));
    const what = path ? `a field of ${path}` : 'an argument of this tool';
    return flaw(
      within(path, name),
      () => `is not ${what}. It takes: ${listed(Object.keys(known)) || 'none'}`,
    );
  });
};

const tuple: Keyword = (given, { value, path, check }) => {
  if (!Array.isArray(value)) return 'fits';
  if (!Array.isArray(given)) return 'unsure';
  return all(value.slice(0, given.length), (item, at) => check(given[at], item, `${path}[${at}]`));
};

const items: Keyword = (given, place) => {
  const { schema, value, path, check } = place;
  if (!Array.isArray(value) || Array.isArray(given)) return tuple(given, place);
  const { prefixItems = [] } = schema;
  if (!Array.isArray(prefixItems)) return 'unsure';
  place.spend(Math.min(value.length, prefixItems.length));
  // Before 2020 `items` covered the prefix too.
  return all(value, (item, at) =>
    at < prefixItems.length ? 'unsure' : check(given, item, `${path}[${at}]`),
  );
};

/** The branches that take another type altogether are not what the caller meant. */
function noForm(flaws: Flaw[], place: Place): Flaw {
  const meant = flaws
    .filter(({ types, path }) => !types || path.length !== place.path.length)
    .slice(0, MOST_SHOWN.forms);
  const [first, second] = meant;
  if (!first) return wrongType([...new Set(flaws.flatMap(({ types = [] }) => types))], place);
  if (!second) return first;
  return flaw(
    place.path,
    () =>
      `must fit one of several forms: ${meant.map(({ say }) => say().slice(0, LIMITS.noteChars)).join('; or ')}`,
  );
}

/** `isEnough` says whether the verdicts of the branches that may fit make a sure fit. */
const branches =
  (isEnough: (open: Verdict[]) => boolean): Keyword =>
  (given, place) => {
    if (!Array.isArray(given) || given.length === 0) return 'unsure';
    const verdicts = given.map((branch) => place.check(branch));
    const open = verdicts.filter((verdict) => !isFlaw(verdict));
    if (open.length === 0) return noForm(verdicts.filter(isFlaw), place);
    return isEnough(open) ? 'fits' : 'unsure';
  };

const not: Keyword = (given, { path, check }) => {
  const verdict = check(given);
  if (verdict === 'fits') return flaw(path, () => `must not match ${JSON.stringify(given)}`);
  return verdict === 'unsure' ? verdict : 'fits';
};

const conditional: Keyword = (given, { schema, check }) => {
  const verdict = check(given);
  return verdict === 'unsure' ? verdict : check((verdict === 'fits' ? schema.then : schema.else) ?? true);
};

export const KEYWORDS = new Map<string, Keyword>(
  Object.entries<Keyword>({
    type,
    enum: choices,
    const: (given, place) => choices([given], place),
    minimum: bound(1, (schema) => schema.exclusiveMinimum === true),
    maximum: bound(-1, (schema) => schema.exclusiveMaximum === true),
    exclusiveMinimum: bound(1, () => true),
    exclusiveMaximum: bound(-1, () => true),
    multipleOf,
    minLength: size(1, 'string', 'character'),
    maxLength: size(-1, 'string', 'character'),
    minItems: size(1, 'array', 'item'),
    maxItems: size(-1, 'array', 'item'),
    minProperties: size(1, 'object', 'field'),
    maxProperties: size(-1, 'object', 'field'),
    required,
    dependentRequired,
    properties,
    additionalProperties,
    prefixItems: tuple,
    items,
    allOf: (given, { check }) => (Array.isArray(given) ? all(given, (each) => check(each)) : 'unsure'),
    anyOf: branches((open) => open.includes('fits')),
    oneOf: branches((open) => open.length === 1 && open[0] === 'fits'),
    not,
    if: conditional,
  }),
);
