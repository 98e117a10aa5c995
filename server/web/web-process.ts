import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import { type AddressInfo, createServer, type Server } from 'node:net';
import { dirname, join, posix } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { errnoOf, messageOf, WhrError } from '../../lib/errors.ts';
import { HOST_UID } from '../runtimes/bubblewrap/command.ts';
import { birthOf, killAndWait, refuseInterfaces } from '../runtimes/bubblewrap/init-process.ts';
import { type Launched, launch } from '../runtimes/bubblewrap/launch.ts';

const APP = '/app';
const SOCKET = '/run/web.sock';
const NODE = '/opt/node';
/** Mounted one by one, so that nothing else that lies in the package's folder is in view. */
const PACKAGE_PARTS = ['dist', '.next', 'public', 'package.json', 'next.config.ts'];
const START_MS = 60_000;
const RESTART_DELAY_MS = { first: 250, longest: 30_000 };

export interface WebOptions {
  packageRoot: string;
  node: string;
  webSocket: string;
  origins: { local: string; public?: string | undefined };
  log(message: string): void;
}

/** Binds the web port, on loopback whatever the config says. */
export async function listenOnLoopback(port: number): Promise<Server> {
  const listener = createServer((socket) => socket.destroy()).listen(port, '127.0.0.1');
  try {
    await once(listener, 'listening');
    return listener;
  } catch (error) {
    const reason = errnoOf(error) === 'EADDRINUSE' ? 'is in use' : `cannot be used (${errnoOf(error)})`;
    throw new WhrError('conflict', `Port ${port} ${reason}. Choose another with \`whr serve --port <number>\`.`);
  }
}

export const portOf = (listener: Server) => (listener.address() as AddressInfo).port;

/** The Next.js process, which has no network and sees only the package and web.sock. It is restarted if it ends. */
export class WebProcess {
  readonly #options: WebOptions;
  readonly #stopping = new AbortController();
  #kill = async () => {};

  constructor(options: WebOptions) {
    this.#options = options;
  }

  /** Returns once it serves. */
  async start(listener: Server): Promise<void> {
    const port = portOf(listener);
    void this.#restartAfter(await this.#launch(listener), port);
  }

  async stop(): Promise<void> {
    this.#stopping.abort();
    await this.#kill();
  }

  async #restartAfter(first: Launched, port: number): Promise<void> {
    const { signal } = this.#stopping;
    let delay = RESTART_DELAY_MS.first;
    for (let running: Launched | undefined = first; ; ) {
      await running?.closed;
      if (signal.aborted) return;
      if (running) this.#options.log(`The web process ended and is being restarted. ${running.stderr().trim()}`);
      try {
        await sleep(delay, undefined, { signal });
        running = await this.#launch(await listenOnLoopback(port));
        delay = RESTART_DELAY_MS.first;
      } catch (error) {
        if (!signal.aborted) this.#options.log(messageOf(error));
        running = undefined;
        delay = Math.min(delay * 2, RESTART_DELAY_MS.longest);
      }
    }
  }

  async #launch(listener: Server): Promise<Launched> {
    const { packageRoot, node, webSocket, origins } = this.#options;
    if (!existsSync(join(packageRoot, '.next/BUILD_ID'))) {
      throw new WhrError('unavailable', 'The web app is not built. Run `npm start` in the Workharbor folder.');
    }
    const nodeModules = dirname(dirname(createRequire(join(packageRoot, 'package.json')).resolve('next/package.json')));
    const launched = await launch(
      {
        mounts: [
          ...PACKAGE_PARTS.map((part) => ({ source: join(packageRoot, part), target: posix.join(APP, part) })).filter(
            ({ source }) => existsSync(source),
          ),
          { source: nodeModules, target: posix.join(APP, 'node_modules') },
          { source: node, target: NODE },
          { source: webSocket, target: SOCKET },
        ],
        argv: [NODE, 'dist/web.js'],
        cwd: APP,
        env: {
          HOME: '/tmp',
          WHR_WEB_SOCKET: SOCKET,
          WHR_LOCAL_ORIGIN: origins.local,
          ...(origins.public && { WHR_PUBLIC_ORIGIN: origins.public }),
        },
        hostUid: HOST_UID.web,
        dieWithParent: true,
        tmpBytes: 64 * 1024 * 1024,
      },
      listener,
    );
    const init = { pid: launched.initPid, birth: birthOf(launched.initPid) ?? '' };
    this.#kill = () => killAndWait(init);
    try {
      await untilReady(launched);
      refuseInterfaces(init.pid);
      return launched;
    } catch (error) {
      await this.#kill();
      throw error;
    }
  }
}

function untilReady({ child, closed, stderr }: Launched): Promise<void> {
  return new Promise((resolve, reject) => {
    const fail = () => {
      const step =
        'Run `npm start` in the Workharbor folder to rebuild it, and check that all users can read that folder.';
      reject(new WhrError('unavailable', `The web process did not start: ${stderr().trim() || 'no answer'}. ${step}`));
    };
    setTimeout(fail, START_MS).unref();
    void closed.then(fail);
    if (child.stdout) createInterface(child.stdout).on('line', (line) => line === 'ready' && resolve());
  });
}
