import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { findHome } from '../../lib/home.ts';
import { EventLog } from '../events/event-log.ts';
import { Redactor } from '../secrets/redactor.ts';
import { SecretFiles } from '../secrets/secret-files.ts';
import { Store } from './database.ts';

/** A folder that goes when the test ends. */
export function temporaryFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'whr-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** A real database in a home of its own, with the parts that nearly every service needs. */
export function openStore() {
  const home = findHome({ WHR_HOME: temporaryFolder() });
  const store = new Store(home.database, join(import.meta.dirname, '../../drizzle'));
  onTestFinished(() => store.close());
  const redactor = new Redactor();
  return { home, store, redactor, events: new EventLog(store, redactor), secrets: new SecretFiles(redactor, []) };
}
