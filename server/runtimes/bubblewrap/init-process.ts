import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { WhrError } from '../../../lib/errors.ts';

const EXIT_WAIT_MS = 30_000;

/** Names one process for good: its id alone is reused, but not with the same start time in the same boot. */
export interface InitProcess {
  pid: number;
  birth: string;
}

/** Undefined once the process has exited. */
export function birthOf(pid: number): string | undefined {
  let stat: string;
  try {
    stat = readFileSync(`/proc/${pid}/stat`, 'utf8');
  } catch {
    return undefined;
  }
  const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  if (fields[0] === 'Z' || fields[0] === 'X') return undefined;
  return `${readFileSync('/proc/sys/kernel/random/boot_id', 'utf8').trim()}/${fields[19]}`;
}

export const isAlive = ({ pid, birth }: InitProcess) => birthOf(pid) === birth;

/** The first process of a PID namespace only finishes exiting after all the others have. */
export async function killAndWait(init: InitProcess): Promise<void> {
  if (!isAlive(init)) return;
  try {
    process.kill(init.pid, 'SIGKILL');
  } catch {
    // It ended in between, or the wait below reports it.
  }
  const started = performance.now();
  for (let delay = 1; isAlive(init); delay = Math.min(delay * 1.5, 100)) {
    if (performance.now() - started > EXIT_WAIT_MS) {
      throw new WhrError('timeout', `The sandbox with process ${init.pid} does not end. Look for a stuck disk.`);
    }
    await sleep(delay);
  }
}

/** Throws unless the process's network namespace holds nothing but loopback. */
export function refuseInterfaces(pid: number): void {
  const names = [...readFileSync(`/proc/${pid}/net/dev`, 'utf8').matchAll(/^\s*(\S+):/gm)].map((match) => match[1]);
  const others = names.filter((name) => name !== 'lo');
  if (others.length === 0) return;
  throw new WhrError(
    'unavailable',
    `A sandbox has the network interfaces ${others.join(', ')}, and may have only loopback. If these are the kernel's ` +
      'fallback tunnels, run: sudo sysctl net.core.fb_tunnels_only_for_init_net=2',
  );
}
