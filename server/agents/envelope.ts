import { sha256 } from '../secrets/hashing.ts';

/** Marks text as data for a model. The closing tag holds the text's own hash, which the text cannot contain. */
export function untrusted(source: string, text: string): string {
  const tag = `untrusted-${sha256(text).slice(0, 32)}`;
  return `<${tag} source=${JSON.stringify(source)}>\n${text}\n</${tag}>`;
}
