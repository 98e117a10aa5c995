import { existsSync, lstatSync, readdirSync, readlinkSync } from 'node:fs';
import { INSIDE } from '../runtime.ts';

/** The host's programs and libraries. Nothing else of the host is in view unless a caller mounts it. */
export const SYSTEM_FOLDERS = ['/usr', '/bin', '/sbin', '/lib', '/lib32', '/lib64', '/libx32'];

/** The parts of /etc that those programs need, none of which holds a secret. */
const SYSTEM_SETTINGS = [
  '/etc/alternatives',
  '/etc/ld.so.cache',
  '/etc/ld.so.conf',
  '/etc/ld.so.conf.d',
  '/etc/os-release',
  '/etc/protocols',
  '/etc/services',
  '/etc/ssl/certs',
  '/etc/ssl/openssl.cnf',
  '/etc/ca-certificates/extracted',
  '/etc/pki/ca-trust/extracted',
  '/etc/pki/tls/certs',
  '/etc/fonts',
  '/etc/mime.types',
  '/etc/maven/m2.conf',
  '/etc/maven/logging',
];

/** Distributions keep half of each JDK here. */
const javaSettings = () =>
  readdirSync('/etc').flatMap((name) => (/^java(-\d+-openjdk)?$/.test(name) ? [`/etc/${name}`] : []));

/** Who sandboxes run as on the host when the supervisor is root. No distribution hands these ids out. */
export const HOST_UID = { agent: 60_742, web: 60_743 } as const;

export const isRoot = () => process.getuid?.() === 0;

export interface Mount {
  source: string;
  target: string;
  writable?: boolean;
}

export interface Confinement {
  mounts: Mount[];
  argv: string[];
  cwd: string;
  env: Record<string, string>;
  hostUid: number;
  dieWithParent: boolean;
  tmpBytes: number;
  /** Where bubblewrap reports the host's id of the sandbox's first process. */
  infoFd: number;
}

/** Covered by a private tmpfs in the outer stage, so it only has to exist. */
const STAGE = '/run';

/**
 * The command line that confines a program. Root would stay root to the file system, so it first drops to `hostUid`.
 * That user cannot enter the state folder, so an outer stage binds the mounts to where it can.
 */
export function confine(confinement: Confinement): string[] {
  if (!isRoot()) return bubblewrap(confinement);
  const { mounts, hostUid, dieWithParent } = confinement;
  const staged = mounts.map((mount, index) => ({ ...mount, source: `${STAGE}/${index}` }));
  return [
    ...['bwrap', '--dev-bind', '/', '/', '--tmpfs', STAGE],
    ...mounts.flatMap(({ source }, index) => ['--bind', source, `${STAGE}/${index}`]),
    // The outer stage gives up its capabilities, so its death could not signal another user. This shell's can.
    ...(dieWithParent ? ['--die-with-parent', '--', 'sh', '-c', '"$@"; exit', 'sh'] : ['--']),
    ...['setpriv', `--reuid=${hostUid}`, `--regid=${hostUid}`, '--clear-groups', '--inh-caps=-all', '--'],
    ...bubblewrap({ ...confinement, mounts: staged }),
  ];
}

function bubblewrap({ mounts, argv, cwd, env, dieWithParent, tmpBytes, infoFd }: Confinement): string[] {
  const tmpfs = (target: string) => ['--size', String(tmpBytes), '--perms', '1777', '--tmpfs', target];
  return [
    ...['bwrap', '--unshare-all', '--unshare-user', '--disable-userns', '--new-session', '--cap-drop', 'ALL'],
    ...['--uid', String(INSIDE.uid), '--gid', String(INSIDE.uid), '--hostname', 'sandbox'],
    ...(dieWithParent ? ['--die-with-parent'] : []),
    ...['--info-fd', String(infoFd)],
    ...SYSTEM_FOLDERS.filter((path) => existsSync(path)).flatMap((path) =>
      lstatSync(path).isSymbolicLink() ? ['--symlink', readlinkSync(path), path] : ['--ro-bind', path, path],
    ),
    ...[...SYSTEM_SETTINGS, ...javaSettings()].flatMap((path) => ['--ro-bind-try', path, path]),
    ...['--proc', '/proc', '--dev', '/dev', ...tmpfs('/dev/shm'), ...tmpfs('/tmp')],
    ...mounts.flatMap(({ source, target, writable }) => [writable ? '--bind' : '--ro-bind', source, target]),
    ...['--remount-ro', '/dev', '--remount-ro', '/', '--chdir', cwd, '--clearenv'],
    ...Object.entries(env).flatMap(([name, value]) => ['--setenv', name, value]),
    ...['--', ...argv],
  ];
}
