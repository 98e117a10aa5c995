import { desc } from 'drizzle-orm';
import { canonicalJson, sha256 } from '../secrets/hashing.ts';
import type { Store } from '../store/database.ts';
import { auditChain, type events } from '../store/schema.ts';

export const ENTRY_VERSION = 1;

export interface Link {
  seq: number;
  hash: string;
}

/** The chain before its first entry. */
export const GENESIS: Link = { seq: 0, hash: '0'.repeat(64) };

type EventRow = typeof events.$inferSelect;

/** The entry's hash covers its place, the entry before it, and the event with `data` as the stored text. */
export function hashEntry(previous: Link, { id, at, type, task, actor, data }: EventRow): string {
  const place = { v: ENTRY_VERSION, seq: previous.seq + 1, previous: previous.hash };
  return sha256(canonicalJson({ ...place, id, at, type, task, actor, data }));
}

export function lastLink(store: Store): Link {
  const columns = { seq: auditChain.seq, hash: auditChain.hash };
  return store.db.select(columns).from(auditChain).orderBy(desc(auditChain.seq)).limit(1).get() ?? GENESIS;
}

export function appendLink(store: Store, event: EventRow): void {
  const previous = lastLink(store);
  const link = { seq: previous.seq + 1, eventId: event.id, version: ENTRY_VERSION, hash: hashEntry(previous, event) };
  store.db.insert(auditChain).values(link).run();
}

/** An entry's data. What was damaged beyond parsing is still shown, as text. */
export function readData(text: string): Record<string, unknown> {
  try {
    const data: unknown = JSON.parse(text);
    if (typeof data === 'object' && data !== null && !Array.isArray(data)) return { ...data };
  } catch {
    // Verification says where the damage is.
  }
  return { unreadable: String(text) };
}
