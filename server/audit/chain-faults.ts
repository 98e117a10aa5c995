import { setImmediate as nextTurn } from 'node:timers/promises';
import { asc, desc, eq, gt, lt, sql } from 'drizzle-orm';
import type { Store } from '../store/database.ts';
import { auditChain, events } from '../store/schema.ts';
import { ENTRY_VERSION, GENESIS, hashEntry, type Link, lastLink } from './chain.ts';

/** What is wrong, and at which entry if it has a place. */
export interface Fault {
  seq: number | null;
  message: string;
}

/** Rows read in one turn of the event loop. */
const BATCH = 500;

const EVENTS_GUARD = "BEGIN SELECT RAISE(ABORT, 'audit events are append-only'); END";
const CHAIN_GUARD = "BEGIN SELECT RAISE(ABORT, 'the audit chain is append-only'); END";
const TRIGGERS = {
  events_audit_no_update: `BEFORE UPDATE ON events WHEN OLD.tier = 'audit' OR NEW.tier = 'audit' ${EVENTS_GUARD}`,
  events_audit_no_delete: `BEFORE DELETE ON events WHEN OLD.tier = 'audit' ${EVENTS_GUARD}`,
  audit_chain_no_update: `BEFORE UPDATE ON audit_chain ${CHAIN_GUARD}`,
  audit_chain_no_delete: `BEFORE DELETE ON audit_chain ${CHAIN_GUARD}`,
};

/** Recomputes each hash after `start`. `reached` is the last entry that follows from it. */
export async function walkChain(store: Store, start: Link): Promise<{ reached: Link; fault?: Fault }> {
  let reached = start;
  for (;;) {
    const rows = store.db
      .select()
      .from(auditChain)
      .leftJoin(events, eq(events.id, auditChain.eventId))
      .where(reached.seq === GENESIS.seq ? undefined : gt(auditChain.seq, reached.seq))
      .orderBy(asc(auditChain.seq))
      .limit(BATCH)
      .all();
    for (const { audit_chain: link, events: event } of rows) {
      const seq = reached.seq + 1;
      const fault = (what: string) => ({ reached, fault: { seq, message: `Entry ${seq} ${what}.` } });
      if (link.seq < seq) return fault(`has a row numbered ${link.seq} inserted before it`);
      if (link.seq > seq) return fault(`was deleted: the chain goes on at entry ${link.seq}`);
      if (link.version !== ENTRY_VERSION) {
        return fault(`has the unknown version ${link.version}: it was changed, or a newer Workharbor wrote it`);
      }
      if (!event) return fault(`has lost its event: event ${link.eventId} was deleted`);
      if (event.tier !== 'audit') return fault('was moved out of the audit tier');
      if (hashEntry(reached, event) !== link.hash) {
        return fault('does not match its hash: it was changed, inserted or moved');
      }
      reached = { seq, hash: link.hash };
    }
    if (rows.length < BATCH) return { reached };
    await nextTurn();
  }
}

/** Finds the first audit event that the chain does not cover. */
export async function findUnlinkedEvent(store: Store): Promise<Fault | undefined> {
  for (let after: number | undefined; ; await nextTurn()) {
    const rows = store.db
      .select({ id: events.id, tier: events.tier, seq: auditChain.seq })
      .from(events)
      .leftJoin(auditChain, eq(auditChain.eventId, events.id))
      .where(after === undefined ? undefined : gt(events.id, after))
      .orderBy(asc(events.id))
      .limit(BATCH)
      .all();
    // An id that a number cannot hold would also keep this loop from advancing.
    const stray = rows.find(
      ({ id, tier, seq }) => (tier !== 'transcript' && seq === null) || !Number.isSafeInteger(id),
    );
    if (stray) {
      const earlier = store.db.select().from(auditChain).where(lt(auditChain.eventId, stray.id));
      const seq = (earlier.orderBy(desc(auditChain.eventId)).limit(1).get()?.seq ?? GENESIS.seq) + 1;
      const what = 'it was inserted, or its link was deleted';
      return { seq, message: `Audit event ${stray.id}, at the place of entry ${seq}, is not in the chain: ${what}.` };
    }
    if (rows.length < BATCH) return undefined;
    after = rows.at(-1)?.id;
  }
}

/** Says why the chain does not hold an entry that was signed. */
export function findLostEntry(store: Store, { seq, hash }: Link): Fault | undefined {
  const stored = store.db.select().from(auditChain).where(eq(auditChain.seq, seq)).get();
  if (seq === GENESIS.seq || stored?.hash === hash) return undefined;
  const last = lastLink(store).seq;
  if (last < seq) {
    const what = `the log ends at entry ${last}, but it was signed through entry ${seq}`;
    return { seq: last + 1, message: `The log was cut off from entry ${last + 1}, or the database replaced: ${what}.` };
  }
  const what = 'the log was cut off or rewritten at or before it, or the database was replaced';
  return { seq, message: `Entry ${seq} is not the one that was signed: ${what}.` };
}

export function findMissingTrigger(store: Store): Fault | undefined {
  const rows = store.db.all<{ sql: string }>(sql`SELECT sql FROM sqlite_master WHERE type = 'trigger'`);
  const found = rows.map((row) => row.sql.replaceAll('`', '').replace(/\s+/g, ' '));
  const lost = Object.entries(TRIGGERS).filter(([name, body]) => !found.includes(`CREATE TRIGGER ${name} ${body}`));
  if (lost.length === 0) return undefined;
  const names = lost.map(([name]) => name).join(', ');
  return { seq: null, message: `Triggers that keep the log append-only were dropped or changed: ${names}.` };
}
