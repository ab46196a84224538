// What a request must look like. The SDK checks next to nothing, and would turn an object into "[object Object]".
import * as z from 'zod';
import { Id, Time } from '../contract/fields.ts';
import { Payload } from '../contract/json.ts';
import { LIMITS } from '../contract/limits.ts';
import { MessageId } from '../contract/messages.ts';
import { fieldRefusal, validate } from '../contract/operation.ts';
import { refusal } from '../contract/refusals.ts';
import { VERSION_HEADER } from './address.ts';
import { reject } from './errors.ts';

export const RequestId = z.union([z.string(), z.int()]).nullable();

const Envelope = z.object({
  jsonrpc: z.literal('2.0'),
  id: RequestId.default(null),
  method: z.string(),
  params: z.unknown().optional(),
});

const isObject = (value: unknown): boolean => typeof value === 'object' && !Array.isArray(value);
const Struct = Payload.refine((value) => value !== null && isObject(value), 'must be an object');
/** The SDK copies metadata in a way that cannot carry an integer too long for a double, so one is rounded. */
const Metadata = Struct.transform((value): unknown => JSON.parse(JSON.stringify(value))).nullish();
const Text = z.string().nullish();
const Texts = z.array(z.string()).nullish();
/** Protocol Buffers write a text that is absent as an empty one. */
const IdOrEmpty = z.preprocess((id) => (id === '' ? undefined : id), Id.nullish());
const Count = z.int().min(0).nullish();
const Bytes = z.string().regex(/^[\w+/-]*={0,2}$/, 'must be base64');

const Part = z
  .object({
    ...{ text: Text, raw: Bytes.nullish(), url: Text, data: Payload.optional() },
    ...{ mediaType: Text, filename: Text, metadata: Metadata },
  })
  .refine(
    ({ text, raw, url, data }) =>
      [text, raw, url, data].filter((each) => (each ?? null) !== null).length === 1,
    'must have exactly one of text, raw, url and data',
  );

const File = z.object({ name: Text, mimeType: Text });
const LegacyPart = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('text'), text: z.string(), metadata: Metadata }),
  z.object({ kind: z.literal('data'), data: Struct, metadata: Metadata }),
  z.object({
    kind: z.literal('file'),
    file: z.union(
      [File.extend({ bytes: Bytes }), File.extend({ uri: z.string() })],
      'must have bytes or uri',
    ),
    metadata: Metadata,
  }),
]);

/** A reply of this shape is an artifact as it is. */
export const Artifact = z.object({
  ...{ artifactId: Text, name: Text, description: Text, metadata: Metadata, extensions: Texts },
  parts: z.array(Part).min(1),
});

const messageOf = (role: z.ZodType, part: z.ZodType): z.ZodType =>
  z.object({
    ...{ messageId: MessageId, contextId: IdOrEmpty, taskId: IdOrEmpty, role, parts: z.array(part).min(1) },
    ...{ metadata: Metadata, extensions: Texts, referenceTaskIds: Texts },
  });

const Send = z.object({
  message: messageOf(z.literal(['ROLE_USER', 'ROLE_AGENT', 1, 2]), Part),
  configuration: z
    .object({
      returnImmediately: z.boolean().nullish(),
      historyLength: Count,
      taskPushNotificationConfig: z.object({}).nullish(),
    })
    .nullish(),
});

const LegacySend = z.object({
  message: messageOf(z.enum(['user', 'agent']), LegacyPart),
  configuration: z
    .object({
      // Left to the SDK, a send with any configuration would not wait.
      blocking: z.preprocess((given) => given ?? true, z.boolean()),
      historyLength: Count,
      pushNotificationConfig: z.object({}).nullish(),
    })
    .nullish(),
});

const OfTask = z.object({ id: z.string().min(1), historyLength: Count });
const STATES =
  'UNSPECIFIED|SUBMITTED|WORKING|COMPLETED|FAILED|CANCELED|REJECTED|INPUT_REQUIRED|AUTH_REQUIRED';

const List = z.object({
  contextId: IdOrEmpty,
  // The official client writes a status that was left out as UNRECOGNIZED.
  status: z.enum([...STATES.split('|').map((state) => `TASK_STATE_${state}`), 'UNRECOGNIZED']).nullish(),
  statusTimestampAfter: Time.nullish(),
  includeArtifacts: z.boolean().nullish(),
  historyLength: Count,
  pageSize: z.int().min(1).max(LIMITS.a2aList.page.most).nullish(),
  pageToken: Text,
});

/** The parameters of each method, by version. */
const METHODS: Record<string, Record<string, z.ZodType>> = {
  '1.0': {
    ...{ SendMessage: Send, SendStreamingMessage: Send, ListTasks: List },
    ...{ GetTask: OfTask, CancelTask: OfTask, SubscribeToTask: OfTask, GetExtendedAgentCard: z.object({}) },
  },
  '0.3': {
    ...{ 'message/send': LegacySend, 'message/stream': LegacySend },
    ...{ 'tasks/get': OfTask, 'tasks/cancel': OfTask, 'tasks/resubscribe': OfTask },
    'agent/getAuthenticatedExtendedCard': z.object({}),
  },
};

export const NO_PUSH = refusal(
  'invalid_request',
  'Push notifications are not offered. Subscribe to the task.',
);

const entryOf = <Value>(table: Record<string, Value>, name: string): Value | undefined =>
  Object.hasOwn(table, name) ? table[name] : undefined;

/** The request, with only the fields that were checked. */
export function checkRequest(body: unknown, version: string): Record<string, unknown> {
  const envelope = validate(Envelope, body);
  if (!envelope.ok) return reject('INVALID_REQUEST', envelope.error);
  const methods =
    entryOf(METHODS, version) ??
    reject('VERSION_NOT_SUPPORTED', fieldRefusal(VERSION_HEADER, 'must be 1.0 or 0.3'));
  const { method, params } = envelope.value;
  const schema = entryOf(methods, method);
  if (!schema) {
    if (/pushNotificationConfig/i.test(method)) reject('PUSH_NOTIFICATION_NOT_SUPPORTED', NO_PUSH);
    const problem = `is not one of A2A ${version}. ${VERSION_HEADER} names the version, and the default is 0.3`;
    return reject('METHOD_NOT_FOUND', fieldRefusal('method', problem));
  }
  const checked = validate(schema, params ?? {});
  return checked.ok ? { ...envelope.value, params: checked.value } : reject('INVALID_PARAMS', checked.error);
}
