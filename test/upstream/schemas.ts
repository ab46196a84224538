// Random schemas and values, over so few names and numbers that they often meet.
import fc from 'fast-check';

const name = fc.constantFrom('a', 'b', 'constructor');
const number = fc.constantFrom(-1, 0, 0.5, 1, 2, 3, 4);
const count = fc.nat(2);
const type = fc.constantFrom('null', 'boolean', 'integer', 'number', 'string', 'array', 'object');
const few = { maxLength: 3 };
const fields = <T>(each: fc.Arbitrary<T>) => fc.dictionary(name, each, { maxKeys: 3, noNullPrototype: true });

export const value: fc.Arbitrary<unknown> = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 2 },
    fc.oneof(number, fc.constantFrom(null, true, '', 'a', 'ab', '😀')),
    fc.array(tie('value'), few),
    fc.dictionary(fc.constantFrom('a', 'b'), tie('value'), { noNullPrototype: true }),
  ),
})).value;

/** With `isOdd`, a keyword may hold anything at all. */
export function schemas(isOdd: boolean): fc.Arbitrary<any> {
  return fc.letrec((tie) => {
    const inner = tie('schema');
    const list = fc.array(inner, { minLength: 1, ...few });
    const keywords: [string, fc.Arbitrary<unknown>][] = [
      ['type', fc.oneof(type, fc.uniqueArray(type, { minLength: 1, ...few }))],
      ['enum', fc.array(value, { minLength: 1, ...few })],
      ['const', value],
      ['multipleOf', fc.constantFrom(0.5, 2)],
      ['minimum maximum exclusiveMinimum exclusiveMaximum', number],
      ['minLength maxLength minItems maxItems minProperties maxProperties', count],
      ['pattern', fc.constantFrom('^a', 'b')],
      ['uniqueItems', fc.boolean()],
      ['required', fc.uniqueArray(name, few)],
      ['dependentRequired', fields(fc.uniqueArray(name, few))],
      ['properties patternProperties dependentSchemas', fields(inner)],
      ['items additionalProperties not if then else contains propertyNames unevaluatedProperties', inner],
      ['allOf anyOf oneOf prefixItems', list],
      [
        '$ref',
        fc.constantFrom(
          '#/$defs/a',
          ...(isOdd ? ['#', '#/$defs', '#/nowhere', 'other.json', '#/properties/a'] : []),
        ),
      ],
    ];
    if (isOdd)
      keywords.push([
        'id $id $anchor nullable format $schema $comment example dependencies additionalItems pattern',
        fc.oneof(fc.constantFrom('(', '\\-', 'x', true, false, { $id: 'x' }), value),
      ]);
    const keyword = fc.oneof(
      ...keywords.map(([names, given]) =>
        fc.tuple(
          fc.constantFrom(...names.split(' ')),
          isOdd ? fc.oneof({ arbitrary: given, weight: 8 }, { arbitrary: value, weight: 1 }) : given,
        ),
      ),
    );
    const object = fc.array(keyword, few).map((entries) => Object.fromEntries(entries));
    return {
      schema: fc.oneof({ maxDepth: 3 }, fc.constantFrom(true, false, {}, { type: 'string' }), {
        arbitrary: object,
        weight: 6,
      }),
    };
  }).schema;
}
