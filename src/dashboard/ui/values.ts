import { randomId } from '../../client/wire.ts';

/** What was typed into a form. An empty field reads as `undefined`. */
export class Values {
  readonly #data: FormData;
  readonly #atFirst: FormData;
  /** For an operation that takes one, so that sending these values again creates nothing more. */
  readonly requestId = randomId();

  constructor(data: FormData, atFirst: FormData) {
    this.#data = data;
    this.#atFirst = atFirst;
  }

  /** Of a field and those inside it. An edit sends only what was changed, or it would undo what others did meanwhile. */
  isChanged(name: string): boolean {
    const textOf = (data: FormData): string =>
      JSON.stringify([...data].filter(([field]) => `${field}.`.startsWith(`${name}.`)));
    return textOf(this.#data) !== textOf(this.#atFirst);
  }

  all(name: string): string[] {
    return this.#data.getAll(name).filter((value) => typeof value === 'string');
  }

  text(name: string): string {
    return this.all(name)[0]?.trim() ?? '';
  }

  optional(name: string): string | undefined {
    return this.text(name) || undefined;
  }

  /** The lines that are not empty, if there are any. */
  lines(name: string): string[] | undefined {
    return this.optional(name)?.split(/\s*\n\s*/);
  }

  has(name: string): boolean {
    return this.#data.has(name);
  }

  file(name: string): File | undefined {
    const file = this.#data.get(name);
    return file instanceof File ? file : undefined;
  }

  number(name: string): number | undefined {
    return this.text(name) ? Number(this.text(name)) : undefined;
  }

  time(name: string): string | undefined {
    return this.text(name) ? new Date(this.text(name)).toISOString() : undefined;
  }
}
