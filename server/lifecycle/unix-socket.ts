import { once } from 'node:events';
import { chmodSync, rmSync } from 'node:fs';
import type { Server } from 'node:http';

/** Listens in place of any socket that a killed supervisor left. Returns the function that ends every connection. */
export async function listenOnSocket(server: Server, path: string): Promise<() => void> {
  rmSync(path, { force: true });
  // `whr exec` sends its request for as long as its command runs.
  server.requestTimeout = 0;
  await once(server.listen(path), 'listening');
  chmodSync(path, 0o600);
  return () => server.close().closeAllConnections();
}
