import { open, readFile } from 'node:fs/promises';
import { formatBytes, LIMITS } from '../../lib/limits.ts';
import { damaged, overLimit, REMOVE_FILES } from './bundle-error.ts';

const HEADER_BYTES = 1024 * 1024;

/**
 * Splits a bundle into the one commit that it offers and its pack. The prerequisites that it claims are ignored: what
 * counts is whether the history turns out whole. `file` holds the bytes while they arrive.
 */
export async function readBundle(
  source: AsyncIterable<Buffer>,
  file: string,
  signal: AbortSignal,
): Promise<{ head: string; pack: Buffer }> {
  await spool(source, file, signal);
  const bundle = await readFile(file, { signal });
  const end = bundle.subarray(0, HEADER_BYTES).indexOf('\n\n');
  if (end < 0) throw damaged('it is cut short, or has no header');
  const [signature = '', ...lines] = bundle.toString('latin1', 0, end).split('\n');
  if (!/^# v[23] git bundle$/.test(signature)) throw damaged('it is not a git bundle');
  const refs = lines.filter((line) => line !== '@object-format=sha1' && !/^-[0-9a-f]{40}( |$)/.test(line));
  const head = /^([0-9a-f]{40}) \S+$/.exec(refs[0] ?? '')?.[1];
  if (!head || refs.length !== 1) throw damaged('its header must name exactly one ref and nothing else');
  return { head, pack: bundle.subarray(end + 2) };
}

async function spool(source: AsyncIterable<Buffer>, file: string, signal: AbortSignal): Promise<void> {
  const handle = await open(file, 'wx', 0o600);
  const copy = async () => {
    let bytes = 0;
    for await (const chunk of source) {
      signal.throwIfAborted();
      bytes += chunk.length;
      if (bytes > LIMITS.bundleBytes) {
        throw overLimit('The bundle of commits', formatBytes(LIMITS.bundleBytes), REMOVE_FILES);
      }
      await handle.writeFile(chunk);
    }
  };
  // A sandbox that stalls must not hold up a cancellation.
  let abort = () => {};
  try {
    signal.throwIfAborted();
    await new Promise<void>((resolve, reject) => {
      abort = () => reject(signal.reason);
      signal.addEventListener('abort', abort);
      copy().then(resolve, reject);
    });
  } finally {
    signal.removeEventListener('abort', abort);
    await handle.close();
  }
}
