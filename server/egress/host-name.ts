declare const checked: unique symbol;

/** A plain DNS name in lower case, without a trailing dot. Only `parseHostName` makes one. */
export type HostName = string & { readonly [checked]: true };

const MAX_CHARACTERS = 253;
const LABEL = /^(?!-)[A-Za-z0-9_-]{1,63}(?<!-)$/;
/** Resolvers and URL parsers read a name that ends in a number, in any base, as an IPv4 address. */
const NUMBER = /^(\d+|0x[\da-f]*)$/i;

export function parseHostName(text: string): HostName | undefined {
  const name = text.endsWith('.') ? text.slice(0, -1) : text;
  if (name.length > MAX_CHARACTERS) return undefined;
  const labels = name.split('.');
  if (!labels.every((label) => LABEL.test(label)) || NUMBER.test(labels.at(-1) ?? '')) return undefined;
  // Only now, because some other letters have an ASCII lower case.
  return name.toLowerCase() as HostName;
}

/** A name, or `*.name`. */
export function isHostPattern(text: string): boolean {
  return parseHostName(text.replace(/^\*\./, '')) !== undefined;
}

/** A name stands for itself alone. A wildcard stands for every name below it, and leaves out the bare one. */
export function matchesHost(pattern: string, host: HostName): boolean {
  if (!pattern.startsWith('*.')) return parseHostName(pattern) === host;
  const parent = parseHostName(pattern.slice(2));
  return parent !== undefined && host.endsWith(`.${parent}`);
}
