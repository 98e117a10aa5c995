import { isUtf8 } from 'node:buffer';
import { WhrError } from '../../lib/errors.ts';

export interface ConfigText {
  /** Without its byte-order mark. */
  text: string;
  /** Turns edited text back into the file's own encoding. */
  encode(text: string): Buffer;
}

const BOM = '\ufeff';

/** Reads UTF-8 and, since Windows tools write it, UTF-16. JSON starts in ASCII, so a zero byte gives that away. */
export function decodeConfig(bytes: Buffer, path: string): ConfigText {
  const [first, second] = bytes;
  const bigEndian = first === 0 || (first === 0xfe && second === 0xff);
  const wide = bigEndian || second === 0 || (first === 0xff && second === 0xfe);
  const refuse = (place: string) =>
    new WhrError('invalid_config', `${path}${place}: This is not UTF-8 text. Save the file as UTF-8.`);
  if (wide && bytes.length % 2 !== 0) throw refuse('');
  if (!wide && !isUtf8(bytes)) {
    const lines = bytes.toString('latin1').split('\n');
    throw refuse(`:${lines.findIndex((line) => !isUtf8(Buffer.from(line, 'latin1'))) + 1}`);
  }
  const encoding = wide ? 'utf16le' : 'utf8';
  const order = (buffer: Buffer) => (bigEndian ? Buffer.from(buffer).swap16() : buffer);
  const decoded = order(bytes).toString(encoding);
  if (decoded.slice(0, 2).includes('\0')) throw refuse('');
  const mark = decoded.startsWith(BOM) ? BOM : '';
  return { text: decoded.slice(mark.length), encode: (text) => order(Buffer.from(mark + text, encoding)) };
}
