import { eq } from 'drizzle-orm';
import type { Store } from '../store/database.ts';
import { startsWith } from '../store/ids.ts';
import { facts } from '../store/schema.ts';

/** Small values of one kind that must survive a restart, each kept only while its task, run or Decision needs it. */
export class Memos<T> {
  readonly #store: Store;
  readonly #prefix: string;

  constructor(store: Store, kind: string) {
    this.#store = store;
    this.#prefix = `${kind}:`;
  }

  get(key: string): T | undefined {
    const text = this.#store.fact(this.#prefix + key);
    return text === undefined ? undefined : JSON.parse(text);
  }

  set(key: string, value: T): void {
    this.#store.setFact(this.#prefix + key, JSON.stringify(value));
  }

  delete(key: string): void {
    this.#store.db
      .delete(facts)
      .where(eq(facts.name, this.#prefix + key))
      .run();
  }

  keys(): string[] {
    const rows = this.#store.db.select({ name: facts.name }).from(facts).where(startsWith(facts.name, this.#prefix));
    return rows.all().map(({ name }) => name.slice(this.#prefix.length));
  }
}
