import { seal, unseal } from '../../src/crypto/sealed.ts';
import type { SigningSecrets } from '../../src/crypto/secrets.ts';
import { Cell } from '../storage/cell.ts';
import type { Database } from '../storage/database.ts';

interface Keeper {
  db: Database;
  secrets: SigningSecrets;
  /** A value opens only in the object that sealed it. */
  name: string;
  commit: (work: () => void) => void;
}

/** A cell whose value is stored encrypted. */
export class SealedCell<Value extends object> {
  readonly #keeper: Keeper;
  readonly #audience: string;
  readonly #cell: Cell<string | null>;

  constructor(keeper: Keeper, name: string) {
    this.#keeper = keeper;
    this.#audience = `${keeper.name} ${name}`;
    this.#cell = new Cell(keeper.db, name);
  }

  /** Undefined too for a value that was sealed under a retired signing secret. */
  async get(): Promise<Value | undefined> {
    const { db, secrets } = this.#keeper;
    const sealed = db.exists && this.#cell.get();
    return sealed ? unseal<Value>(secrets, 'upstream-login', this.#audience, sealed) : undefined;
  }

  async set(value: Value | null): Promise<void> {
    const { secrets, commit } = this.#keeper;
    const sealed = value && (await seal(secrets, 'upstream-login', this.#audience, value));
    commit(() => this.#cell.set(sealed));
  }
}
