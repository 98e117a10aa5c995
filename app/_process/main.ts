import { createServer } from 'node:http';
import { messageOf } from '../../lib/errors.ts';
import { createWebServer } from './web-server.ts';

/** The supervisor binds the port and hands the listener down, since this process has no network of its own. */
const LISTENER_FD = 3;

function required(name: string): string {
  const value = process.env[name];
  if (!value) throw new Error(`${name} is not set. Start the web app with \`whr serve\`.`);
  return value;
}

async function main(): Promise<void> {
  const socketPath = required('WHR_WEB_SOCKET');
  const origins = { local: required('WHR_LOCAL_ORIGIN'), public: process.env.WHR_PUBLIC_ORIGIN || undefined };

  Object.assign(process.env, { NODE_ENV: 'production', NEXT_TELEMETRY_DISABLED: '1' });
  const { default: next } = await import('next');
  // Next adds an upgrade listener that closes WebSockets. A server that never listens takes it in place of ours.
  const app = next({ dev: false, dir: process.cwd(), httpServer: createServer() });
  await app.prepare();

  const server = createWebServer({ origins, socketPath, renderPage: app.getRequestHandler() });
  await new Promise<void>((resolve, reject) => server.once('error', reject).listen({ fd: LISTENER_FD }, resolve));
  console.log('ready');
}

main().catch((error) => {
  console.error(`The web app could not start: ${messageOf(error)}`);
  process.exit(1);
});
