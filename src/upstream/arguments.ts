// Checks arguments against a schema that an upstream wrote. The upstream owns it, so every verdict may be "unsure", and
// only a sure flaw refuses. No regular expression is run, and the work is counted.
import type { Tool } from '@modelcontextprotocol/server';
import { LIMITS } from '../contract/limits.ts';
import { isObject, type JsonObject } from './json.ts';
import { ANNOTATIONS, KEYWORDS } from './keywords.ts';
import { hasOwnBase, resolve } from './schemas.ts';
import { all, flaw, type Place, type Verdict } from './verdicts.ts';

/** References can double the work with each line of a schema. */
const MOST_STEPS = 200_000;
const MOST_DEPTH = 200;

const SINCE_DRAFT_6 = ['const', 'if'];
const SINCE_2019 = ['prefixItems', 'dependentRequired'];

/** The keywords that a validator for this dialect might not know. MCP's default is 2020-12. */
function unknownIn(dialect: unknown): string[] {
  if (typeof dialect !== 'string' || dialect.includes('2020-12')) return [];
  return /draft-07|2019-09/.test(dialect) ? SINCE_2019 : [...SINCE_DRAFT_6, ...SINCE_2019];
}

function verdictOn(root: JsonObject, args: JsonObject): Verdict {
  const unknown = unknownIn(root.$schema);
  let stepsLeft = MOST_STEPS;
  const spend = (steps: number): void => {
    if ((stepsLeft -= steps) < 0) throw new RangeError('too many steps');
  };

  function check(schema: unknown, value: unknown, path: string, depth: number, base: unknown): Verdict {
    spend(1);
    if (schema === true) return 'fits';
    if (schema === false) return flaw(path, () => 'must be left out');
    if (!isObject(schema) || depth > MOST_DEPTH) return 'unsure';
    if (value === null && (schema.nullable || schema['x-nullable'])) return 'unsure';
    const innerBase = schema !== root && hasOwnBase(schema) ? undefined : base;
    const place: Place = {
      schema,
      value,
      path,
      spend,
      check: (inner, innerValue = value, innerPath = path) =>
        check(inner, innerValue, innerPath, depth + 1, innerBase),
    };
    const keywords = Object.keys(schema);
    spend(keywords.length);
    const apply = (keyword: string): Verdict => {
      if (ANNOTATIONS.has(keyword)) return 'fits';
      if (keyword === '$ref') {
        spend(typeof schema.$ref === 'string' ? schema.$ref.length / 10 : 0);
        return place.check(resolve(innerBase, schema.$ref));
      }
      // The older drafts ignore whatever stands beside a reference.
      if (unknown.includes(keyword) || (unknown.length > 0 && '$ref' in schema)) return 'unsure';
      return KEYWORDS.get(keyword)?.(schema[keyword], place) ?? 'unsure';
    };
    return all(keywords, apply);
  }

  return check(root, args, '', 0, root);
}

/** What to change in the arguments, if it is sure that the tool's schema refuses them. It may quote that schema. */
export function flawInArguments({ inputSchema }: Tool, args: JsonObject): string | undefined {
  try {
    const verdict = verdictOn(inputSchema, args);
    return typeof verdict === 'object' ? verdict.say().slice(0, LIMITS.noteChars) : undefined;
  } catch {
    // Out of steps or of stack, which leaves it to the upstream.
    return undefined;
  }
}
