import * as z from 'zod';
import { seconds } from '../../contract/fields.ts';
import { inboxOperations } from '../../contract/inbox.ts';
import { LIMITS } from '../../contract/limits.ts';
import { validate } from '../../contract/operation.ts';
import { LeaseholdError } from '../errors.ts';

const Settings = inboxOperations.registerDevice.input.extend({
  concurrency: z.int().min(1).default(10),
  buffer: z.int().min(0).default(1000),
  ackSeconds: inboxOperations.receive.input.shape.ackSeconds,
  transport: z.enum(['auto', 'poll']).default('auto'),
  pingSeconds: seconds(LIMITS.ackSeconds.most, 0.1).default(10),
});
export type Settings = z.output<typeof Settings>;

export function settingsOf(options: object): Settings {
  const checked = validate(Settings, options);
  if (checked.ok) return checked.value;
  throw new LeaseholdError(checked.error);
}
