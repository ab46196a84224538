// The official clients compile each output schema, and one that fails costs them the tool or the whole list. Compiling
// needs `eval`, so this goes by what is known to compile. A schema that is dropped in doubt costs only a check.
import { entriesOf, isObject, type JsonObject, member, numberOf } from './json.ts';
import { HOLD_LIST, HOLD_NAMED, HOLD_ONE, resolve, subschemasOf, TYPES } from './schemas.ts';

type Test = (value: unknown, schema: JsonObject) => boolean;

const KNOWN_DIALECT = /^https?:\/\/json-schema\.org\/(draft-0[67]|draft\/2019-09|draft\/2020-12)\/schema#?$/;
/** The validator looks for these even inside examples, and keeps the ids of all tools in one table. */
const RISKY_KEY = /"\$(id|anchor|async|dynamicRef|dynamicAnchor|recursiveRef|recursiveAnchor)":/;
const MOST_REFERENCES_IN_A_ROW = 8;

const isSchema = (value: unknown): boolean => isObject(value) || typeof value === 'boolean';
const isString = (value: unknown): boolean => typeof value === 'string';
const isListOf = (value: unknown, test: (each: unknown) => boolean): boolean =>
  Array.isArray(value) && value.every(test);
const isMapOf = (value: unknown, test: (each: unknown) => boolean): boolean =>
  isObject(value) && Object.values(value).every(test);
const isFilled = (value: unknown): boolean => Array.isArray(value) && value.length > 0;

/** It is parsed and never run. */
function isPattern(pattern: unknown): boolean {
  try {
    return typeof pattern === 'string' && Boolean(new RegExp(pattern, 'u'));
  } catch {
    return false;
  }
}

const forAll = (keywords: string[], test: Test): [string, Test][] =>
  keywords.map((keyword) => [keyword, test]);

const TESTS = new Map<string, Test>([
  ...forAll(HOLD_ONE, isSchema),
  ...forAll(HOLD_LIST, (value) => isFilled(value) && isListOf(value, isSchema)),
  ...forAll(HOLD_NAMED, (value) => isMapOf(value, isSchema)),
  ...forAll(
    [
      'minimum',
      'maximum',
      'exclusiveMinimum',
      'exclusiveMaximum',
      'multipleOf',
      'minLength',
      'maxLength',
      'minItems',
      'maxItems',
      'minContains',
      'maxContains',
      'minProperties',
      'maxProperties',
    ],
    (value) => Number.isFinite(numberOf(value)),
  ),
  ...forAll(
    [
      'id',
      'dependencies',
      'formatMinimum',
      'formatMaximum',
      'formatExclusiveMinimum',
      'formatExclusiveMaximum',
    ],
    () => false,
  ),
  ...forAll(['format', '$comment', '$schema'], isString),
  [
    'type',
    (value) =>
      [value].flat().length > 0 && [value].flat().every((type) => TYPES.some((each) => each === type)),
  ],
  ['enum', isFilled],
  ['required', (value) => isListOf(value, isString)],
  ['dependentRequired', (value) => isMapOf(value, (names) => isListOf(names, isString))],
  ['uniqueItems', (value) => typeof value === 'boolean'],
  [
    'nullable',
    (value, { type }) =>
      type !== undefined && (value === true || (value === false && ![type].flat().includes('null'))),
  ],
  ['pattern', isPattern],
  [
    'patternProperties',
    (value) => isMapOf(value, isSchema) && entriesOf(value).every(([pattern]) => isPattern(pattern)),
  ],
]);

/** The schema as clients can compile it, if it is sure that they can. */
export function compilable({ $id: _, $schema, ...rest }: JsonObject): JsonObject | undefined {
  const root = typeof $schema === 'string' && KNOWN_DIALECT.test($schema) ? { $schema, ...rest } : rest;
  if (RISKY_KEY.test(JSON.stringify(root))) return undefined;
  const schemas = new Set<unknown>(subschemasOf(root));
  const leadsToSchema = (schema: unknown, stepsLeft: number): boolean => {
    const reference = member(schema, '$ref');
    if (reference === undefined) return true;
    const target = resolve(root, reference);
    return stepsLeft > 0 && schemas.has(target) && leadsToSchema(target, stepsLeft - 1);
  };
  const compiles = (schema: unknown): boolean =>
    leadsToSchema(schema, MOST_REFERENCES_IN_A_ROW) &&
    entriesOf(schema).every(([keyword, value]) => TESTS.get(keyword)?.(value, schema as JsonObject) ?? true);
  return [...schemas].every(compiles) ? root : undefined;
}
