import { Ajv } from 'ajv';
import { Ajv2020 } from 'ajv/dist/2020.js';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { flawInArguments } from '../../src/upstream/arguments.ts';
import { schemas, value } from './schemas.ts';

const flawIn = (inputSchema: any, args: any) => flawInArguments({ name: 'run', inputSchema }, args);
const flawAt = (schema: unknown, x: unknown, more = {}) =>
  flawIn({ properties: { x: schema }, ...more }, { x });

test.each([
  [{ type: 'number' }, '5', 'x must be a number, not a string'],
  [{ type: 'integer' }, 1.5, 'x must be an integer, not 1.5'],
  [{ required: ['city'] }, {}, 'x.city is required'],
  [{ items: { enum: ['a', 1] } }, [1, 2], 'x[1] must be one of "a", 1'],
  [{ minimum: 0, exclusiveMinimum: true }, 0, 'x must be more than 0'],
  [{ maxLength: 1 }, '😀😀', 'x must have at most 1 character, not 2'],
  [{ anyOf: [{ type: 'string' }, { type: 'null' }] }, 1, 'x must be a string or null, not a number'],
  [{ anyOf: [{ type: 'null' }, { required: ['a'] }] }, {}, 'x.a is required'],
  [
    { oneOf: [{ required: ['a'] }, { required: ['b'] }] },
    {},
    'x must fit one of several forms: x.a is required; or x.b is required',
  ],
  [{ required: ['constructor'] }, {}, 'x.constructor is required'],
  [
    { additionalProperties: false },
    JSON.parse('{"__proto__":1}'),
    'x.__proto__ is not a field of x. It takes: none',
  ],
  [false, 1, 'x must be left out'],
])('%j refuses %j in plain words', (schema, x, words) => expect(flawAt(schema, x)).toBe(words));

test('an unknown argument is told the known ones', () => {
  expect(flawIn({ properties: { color: {}, size: {} }, additionalProperties: false }, { colour: 1 })).toBe(
    'colour is not an argument of this tool. It takes: color, size',
  );
});

test.each([
  [{ minimum: 0, exclusiveMinimum: true }, 0.5],
  [{ maximum: 1, exclusiveMaximum: false }, 1],
  [{ multipleOf: 0.01 }, -19.99],
  [{ $ref: '#/nowhere' }, 1],
  [{ $ref: 'other.json#/a' }, 1],
  [{ $ref: '#/properties/x' }, 1],
  [{ $id: 'inner', properties: { y: { $ref: '#/properties/x' } }, type: 'object' }, { y: 1 }],
  [{ type: 'string', nullable: true }, null],
  [{ type: 'int' }, 'a'],
  [{ type: [] }, 1],
  [{ enum: [] }, 1],
  [{ required: true, minimum: '5' }, {}],
  [{ required: ['a'], properties: { a: { default: 1 } } }, {}],
  [{ properties: { constructor: { type: 'string' } } }, {}],
  [{ not: { pattern: '^(a+)+$' } }, `${'a'.repeat(64)}!`],
  [{ patternProperties: { '^a': {} }, additionalProperties: false }, { a: 1 }],
])('%j leaves %j to the upstream', (schema, x) => expect(flawAt(schema, x)).toBeUndefined());

test('an older draft ignores what stands beside a reference', () => {
  const schema = { $ref: '#/definitions/any', type: 'string' };
  const definitions = { any: {} };
  expect(
    flawAt(schema, 1, { definitions, $schema: 'http://json-schema.org/draft-07/schema#' }),
  ).toBeUndefined();
  expect(flawAt(schema, 1, { definitions })).toBeDefined();
});

test.each(['allOf', 'anyOf'])('references that multiply through %s are given up', (keyword) => {
  const to = (level: number) => ({ $ref: `#/$defs/${level}` });
  const levels = Array.from({ length: 60 }, (_, level) => ({ [keyword]: [to(level + 1), to(level + 1)] }));
  const last = keyword === 'allOf' ? { minLength: 1 } : { enum: ['x'.repeat(40_000)] };
  expect(flawAt(to(0), 'y'.repeat(100_000), { $defs: { ...levels, 60: last } })).toBeUndefined();
});

test.each([
  ['2020-12', Ajv2020, {}],
  ['draft-07', Ajv, { $schema: 'http://json-schema.org/draft-07/schema#' }],
])('nothing is refused that another validator of %s accepts', (_draft, Validator, dialect) => {
  const ajv = new Validator({
    strict: false,
    validateSchema: false,
    ownProperties: true,
    code: { optimize: false },
  });
  const counts = { invalid: 0, refused: 0 };
  fc.assert(
    fc.property(schemas(false), fc.array(value, { minLength: 20, maxLength: 20 }), (schema, values) => {
      const root = { ...dialect, $defs: { a: { type: ['object', 'integer'] } }, properties: { x: schema } };
      const validate = ajv.compile(root);
      for (const x of values) {
        const flaw = flawIn(root, { x });
        if (validate({ x })) expect(flaw, JSON.stringify(x)).toBeUndefined();
        else counts.invalid++;
        if (flaw) counts.refused++;
      }
    }),
    { seed: 1, numRuns: 500 },
  );
  expect(counts.refused / counts.invalid).toBeGreaterThan(0.7);
});
