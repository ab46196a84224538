// Checks arguments against a schema that an upstream wrote, without letting that schema take the Worker's time.
import type { JsonSchemaType, Tool } from '@modelcontextprotocol/server';
import { CfWorkerJsonSchemaValidator } from '@modelcontextprotocol/server/validators/cf-worker';
import { LIMITS } from '../contract/limits.ts';
import { unavailable } from './connection.ts';
import { isObject, type JsonObject } from './json.ts';

type Check = (json: string) => string | undefined;

/** Left to the upstream. A regular expression can run for years, and the last can hide one from `subschemasOf`. */
const UNCHECKED = ['pattern', 'patternProperties', 'format', 'dependencies'];
/** These could refuse good arguments, once something that they depend on goes unchecked. */
const NEED_EVERY_CHECK = ['not', 'if', 'oneOf', 'maxContains', 'unevaluatedProperties', 'unevaluatedItems'];
const HOLD_NAMED_SCHEMAS = ['properties', 'patternProperties', 'dependentSchemas', '$defs', 'definitions'];
const HOLD_VALUES = ['const', 'enum', 'dependentRequired'];

/** How many subschemas one check may apply. References can double that with each line of a schema. */
const MOST_STEPS = { always: 20_000, perChar: 4 };
/** A large subschema counts as several, since the validator goes through it and quotes it in each error. */
const CHARS_PER_STEP = 250;

const checks = new WeakMap<Tool, Check>();

/** Why the arguments do not fit the tool's schema, if they do not. */
export function flawInArguments(upstream: string, tool: Tool, args: JsonObject): string | undefined {
  try {
    const check = checks.get(tool) ?? compile(tool);
    checks.set(tool, check);
    // As JSON, because the validator knows no integer that is kept as digits.
    return check(JSON.stringify(args))?.slice(0, LIMITS.noteChars);
  } catch {
    return unavailable(upstream, 'gives this tool a schema that cannot be checked');
  }
}

function compile({ inputSchema }: Tool): Check {
  const schema = structuredClone(inputSchema) as JsonSchemaType;
  const draft = /draft-0/.test(String(inputSchema.$schema)) ? '7' : '2020-12';
  // The validator indexes the schema here, so a reference into a part that is removed below still resolves.
  const validate = new CfWorkerJsonSchemaValidator({ draft }).getValidator(schema);
  const subschemas = subschemasOf(schema);
  if (subschemas.some((each) => UNCHECKED.some((keyword) => keyword in each))) subschemas.forEach(loosen);

  let stepsLeft = 0;
  const all = new Set<unknown>(subschemas);
  for (const each of subschemas) {
    const ownText = JSON.stringify(each, (_, value: unknown) =>
      value !== each && all.has(value) ? 0 : value,
    );
    const steps = Math.ceil(ownText.length / CHARS_PER_STEP);
    onEachUse(each, () => {
      if ((stepsLeft -= steps) < 0) throw new Error('too many steps');
    });
  }
  return (json) => {
    stepsLeft = MOST_STEPS.always + MOST_STEPS.perChar * json.length;
    return validate(JSON.parse(json)).errorMessage;
  };
}

function subschemasOf(schema: unknown): JsonObject[] {
  if (Array.isArray(schema)) return schema.flatMap(subschemasOf);
  if (!isObject(schema)) return [];
  const inner = Object.entries(schema)
    .filter(([keyword]) => !HOLD_VALUES.includes(keyword))
    .map(([keyword, value]) => (HOLD_NAMED_SCHEMAS.includes(keyword) ? Object.values(value ?? {}) : value));
  return [schema, ...subschemasOf(inner)];
}

/** Afterwards the schema accepts all that it did before. */
function loosen(schema: JsonObject): void {
  schema.anyOf ??= schema.oneOf;
  if (schema.patternProperties) delete schema.additionalProperties;
  for (const keyword of [...UNCHECKED, ...NEED_EVERY_CHECK]) schema[keyword] = undefined;
}

/** The validator has no hook for this, but it reads `type` whenever it applies a subschema. */
function onEachUse(schema: JsonObject, listener: () => void): void {
  const { type } = schema;
  Object.defineProperty(schema, 'type', {
    get() {
      listener();
      return type;
    },
  });
}
