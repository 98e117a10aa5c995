import { createHash, X509Certificate } from 'node:crypto';
import { existsSync, readFileSync, statSync } from 'node:fs';
import { posix } from 'node:path';
import { createSecureContext, rootCertificates, type SecureContext } from 'node:tls';
import { errnoOf, messageOf } from '../../../lib/errors.ts';
import { formatBytes } from '../../../lib/limits.ts';
import { INSIDE } from '../../runtimes/runtime.ts';
import type { ToolStore } from '../../tools/tool-store.ts';

const MAX_FILE_BYTES = 4 * 1024 * 1024;
const CERTIFICATE = /-----BEGIN CERTIFICATE-----[A-Za-z0-9+/=\s]+-----END CERTIFICATE-----/g;
const SYSTEM_BUNDLES = ['/etc/ssl/certs/ca-certificates.crt', '/etc/pki/tls/certs/ca-bundle.crt', '/etc/ssl/cert.pem'];

export const TRUST_FILES = { all: 'all.pem', extra: 'extra.pem', java: 'all.jks' } as const;

export interface Trust {
  /** Undefined where there is nothing to add to the system's CAs. Paths are in the tool store. `folder` holds TRUST_FILES. */
  added?: { folder: string; wgetrc: string; context: SecureContext };
  problems: string[];
}

/** Changes whenever `loadTrust` could give something else. */
export function trustStamp(files: string[]): string {
  const stamp = (path: string) => {
    try {
      const { ino, ctimeMs, size } = statSync(path);
      return [path, ino, ctimeMs, size];
    } catch {
      return [path];
    }
  };
  return JSON.stringify(files.map(stamp));
}

/** The system's CAs and those in `files`. A file that cannot be used is reported and left out. */
export function loadTrust(files: string[], tools: Pick<ToolStore, 'stockFiles'>): Trust {
  const problems: string[] = [];
  const extra = files.flatMap((path) => {
    try {
      return readCertificates(path).map((pem) => new X509Certificate(pem).toString().trim());
    } catch (error) {
      const why = error instanceof Error && 'syscall' in error ? errnoOf(error) : messageOf(error);
      problems.push(`The CA file ${path} cannot be used (${why}), so it is not trusted. Check egress.ca_files.`);
      return [];
    }
  });
  if (extra.length === 0) return { problems };

  const bundle = SYSTEM_BUNDLES.find((path) => existsSync(path));
  const all = [...(bundle ? readCertificates(bundle) : rootCertificates), ...extra];
  const folder = tools.stockFiles('trust', {
    [TRUST_FILES.all]: `${all.join('\n')}\n`,
    [TRUST_FILES.extra]: `${extra.join('\n')}\n`,
    [TRUST_FILES.java]: javaKeyStore(all),
  });
  // Built with GnuTLS, wget reads no variable that names a bundle.
  const settings = `ca_certificate = ${posix.join(INSIDE.tools, folder, TRUST_FILES.all)}\n`;
  const wgetrc = `${tools.stockFiles('wget', { wgetrc: settings })}/wgetrc`;
  return { added: { folder, wgetrc, context: createSecureContext({ ca: all }) }, problems };
}

/** Certificates only: sandboxes see the result, and the file may also hold a private key. */
function readCertificates(path: string): string[] {
  const stats = statSync(path);
  if (!stats.isFile()) throw new Error('it is not a file');
  if (stats.size > MAX_FILE_BYTES) throw new Error(`it is over ${formatBytes(MAX_FILE_BYTES)}`);
  const certificates = readFileSync(path, 'latin1').match(CERTIFICATE);
  if (!certificates) throw new Error('it holds no PEM certificate');
  return certificates;
}

/** Java reads no PEM bundle. This is its JKS format, sealed with the password that its own store has. */
function javaKeyStore(certificates: string[]): Buffer {
  const number = (value: number, bytes: number) => Buffer.from(value.toString(16).padStart(bytes * 2, '0'), 'hex');
  const text = (value: string) => [number(value.length, 2), Buffer.from(value)];
  const [magic, version, trustedEntry, noDate] = [number(0xfeedfeed, 4), number(2, 4), number(2, 4), number(0, 8)];
  const entries = certificates.flatMap((pem, index) => {
    const der = Buffer.from(pem.replace(/-----[A-Z ]+-----/g, ''), 'base64');
    return [trustedEntry, ...text(`ca-${index}`), noDate, ...text('X.509'), number(der.length, 4), der];
  });
  const body = Buffer.concat([magic, version, number(certificates.length, 4), ...entries]);
  const seal = createHash('sha1').update(Buffer.from('changeit', 'utf16le').swap16()).update('Mighty Aphrodite');
  return Buffer.concat([body, seal.update(body).digest()]);
}
