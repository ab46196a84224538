import type { Client } from '../../client/index.ts';
import type { Exit } from '../failure.ts';

/** What makes a command of an operation. */
export interface Entry<In = Record<string, unknown>, Out = object> {
  /** The words that call it. */
  words: string;
  /** In place of the operation's own, where that speaks of what only agents do. */
  summary?: string;
  /** The fields that are arguments. The default is those of the path. All others are options. */
  args?: (keyof In & string)[];
  /** Fields that only an agent may leave out. */
  require?: (keyof In & string)[];
  /** Fields that only an agent may give. */
  omit?: (keyof In & string)[];
  /** A secret, which is read from standard input if it is given as "-", so that no shell's history keeps it. */
  piped?: keyof In & string;
  /** Where the command's defaults differ from the API's. */
  defaults?: Partial<In>;
  /** Options that are no field of the operation, each with its help. */
  flags?: Record<string, string>;
  /** In place of one call of the operation. */
  run?: (client: Client, input: In, flags: Record<string, unknown>) => Promise<Out>;
  /** For a list that is shown as a table. */
  columns?: Out extends { items: (infer Item)[] } ? (keyof Item & string)[] : string[];
  /** The answer for people. The default is one field a line. */
  say?: (answer: Out, input: In) => string[];
  exit?: (answer: Out, input: In) => Exit;
}
