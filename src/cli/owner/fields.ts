// Turns the fields of an operation's input into arguments and options.
import { Argument, Option } from 'commander';
import * as z from 'zod';
import { Failure } from '../failure.ts';
import { kebab } from '../format.ts';
import {
  capability,
  CAPABILITY_FORM,
  json,
  number,
  quota,
  QUOTA_FORM,
  RESOURCE_FORMS,
  several,
  time,
  toolDigest,
} from '../values.ts';

export interface Field {
  name: string;
  /** The object that holds it, such as `constraints`, if it is not at the top. */
  within?: string;
  schema: z.ZodType;
  description: string;
  isRequired: boolean;
}

function unwrapped(schema: z.ZodType): z.ZodType[] {
  const wraps =
    schema instanceof z.ZodOptional || schema instanceof z.ZodDefault || schema instanceof z.ZodNullable;
  return [schema, ...(wraps ? unwrapped(schema.unwrap() as z.ZodType) : [])];
}

export function fieldsOf(input: z.ZodObject, within?: string): Field[] {
  return Object.entries<z.ZodType>(input.shape).flatMap(([name, outer]) => {
    const layers = unwrapped(outer);
    const schema = layers.at(-1) ?? outer;
    if (schema instanceof z.ZodObject && name !== 'quota') return fieldsOf(schema, name);
    const absent = outer.safeParse(undefined);
    const described = layers.find((layer) => layer.description)?.description;
    const usual = ['string', 'number'].includes(typeof absent.data) && `(default: ${String(absent.data)})`;
    const description = [described, usual].filter(Boolean).join(' ');
    return { name, within, schema, description, isRequired: within === undefined && !absent.success };
  });
}

const PAST = ['since', 'until'];

interface Reading {
  placeholder: string;
  help?: string;
  choices?: string[];
  parse?: (text: string, earlier: never) => unknown;
}

function readingOf({ name, schema }: Field): Reading {
  if (name === 'capabilities')
    return {
      placeholder: 'capability...',
      help: `Each is ${CAPABILITY_FORM}. ${RESOURCE_FORMS}`,
      parse: several(capability),
    };
  if (name === 'tools')
    return { placeholder: 'tool...', help: 'Each is NAME@DIGEST.', parse: several(toolDigest) };
  if (name === 'rules')
    return {
      placeholder: 'rule...',
      help: `Each is JSON, such as '{"argument": "amount", "max": 100}'.`,
      parse: several(json),
    };
  if (name === 'arguments') return { placeholder: 'json', parse: json };
  if (name === 'quota') return { placeholder: 'quota', help: `It is ${QUOTA_FORM}.`, parse: quota };
  if (name === 'instructions') return { placeholder: 'digest', help: 'Accept its instructions.' };
  if (schema instanceof z.ZodNumber) return { placeholder: 'number', parse: number };
  if (schema instanceof z.ZodEnum) return { placeholder: 'choice', choices: schema.options.map(String) };
  if (schema instanceof z.ZodLiteral)
    return { placeholder: 'choice', choices: [...schema.values].map(String) };
  if (schema instanceof z.ZodArray) return { placeholder: 'text...', parse: several(String) };
  if (schema instanceof z.ZodRecord)
    return { placeholder: 'header...', help: 'Each is "Name: value".', parse: header };
  if (schema instanceof z.ZodString && schema.format === 'datetime') {
    const direction = PAST.includes(name) ? 'ago' : 'ahead';
    const help = `RFC 3339, or how long ${direction}: 90s, 15m, 2h, 7d.`;
    return { placeholder: 'time', help, parse: time(direction) };
  }
  return { placeholder: 'text' };
}

function header(text: string, earlier: Record<string, string> = {}): Record<string, string> {
  const colon = text.indexOf(':');
  // Commander's own kind of error would quote the value, which is likely a secret.
  if (colon < 1) throw new Failure('usage', 'A header must be written as "Name: value".');
  return { ...earlier, [text.slice(0, colon).trim()]: text.slice(colon + 1).trim() };
}

/** The long list of refusal codes would bury the rest of the help, and the contract names them in its error. */
const MOST_CHOICES = 12;

function reading<Input extends Argument | Option>(input: Input, { help, choices, parse }: Reading): Input {
  if (help) input.description = `${input.description} ${help}`.trim();
  if (choices && choices.length <= MOST_CHOICES) input.choices(choices);
  if (parse) input.argParser(parse as (text: string, earlier: unknown) => unknown);
  return input;
}

export function argumentOf(field: Field): Argument {
  const how = readingOf(field);
  const name = kebab(field.name) + (how.placeholder.endsWith('...') ? '...' : '');
  return reading(new Argument(field.isRequired ? `<${name}>` : `[${name}]`, field.description), how);
}

/** The switches for which off is not the same as left out. */
const OFF: Partial<Record<string, string>> = {
  approved: 'Those that wait for an owner.',
  enabled: 'Send nothing until it is resumed.',
  pin: 'Pass on whatever it offers, and forget what was accepted.',
  checkArguments: 'Leave all checking of arguments to the server.',
  identify: 'Do not say who is calling.',
  declareRoots: 'Do not tell a 2025 server that its client has roots.',
};

export function optionsOf(field: Field): Option[] {
  const flag = kebab(field.name);
  // Someone who takes a grant back by hand means now, so this default is the opposite of the API's.
  if (field.name === 'closeTurns')
    return [new Option(`--no-${flag}`, 'Let turns that are open keep what they hold until they expire.')];
  if (field.schema instanceof z.ZodBoolean) {
    const yes = new Option(`--${flag}`, field.description);
    const off = OFF[field.name];
    return off ? [yes, new Option(`--no-${flag}`, off)] : [yes];
  }
  const how = readingOf(field);
  const option = new Option(`--${flag} <${how.placeholder}>`, field.description);
  return [reading(option, how).makeOptionMandatory(field.isRequired)];
}

/** The input that these values make, nested as the operation has it. */
export function inputOf(fields: Field[], values: Record<string, unknown>): Record<string, unknown> {
  const input: Record<string, unknown> = {};
  for (const { name, within } of fields) {
    const value = values[name];
    if (value === undefined || (Array.isArray(value) && value.length === 0)) continue;
    if (within === undefined) input[name] = value;
    else input[within] = { ...(input[within] as object | undefined), [name]: value };
  }
  return input;
}
