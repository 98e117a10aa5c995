import type { InputOf, OutputOf } from './routes.ts';

export interface CallOptions<R> {
  /** Fills the `:id` of the route's path. */
  id?: string;
  input?: InputOf<R>;
}

/** A client for a route table. It needs only the table's types, so a caller does not load the schemas. */
export type Call<Routes> = <K extends keyof Routes & string>(
  route: K,
  options?: CallOptions<Routes[K]>,
) => Promise<OutputOf<Routes[K]>>;

export interface ApiRequest {
  method: string;
  path: string;
  body: string | undefined;
}

export function toRequest(prefix: string, route: string, options: { id?: string; input?: unknown } = {}): ApiRequest {
  const [method = '', pattern = ''] = route.split(' ');
  const path = prefix + pattern.replace(':id', () => encodeURIComponent(options.id ?? ''));
  if (method !== 'GET') return { method, path, body: JSON.stringify(options.input ?? {}) };
  const given = Object.entries(options.input ?? {}).filter(([, value]) => value !== undefined);
  const query = new URLSearchParams(given.map(([name, value]) => [name, String(value)])).toString();
  return { method, path: query ? `${path}?${query}` : path, body: undefined };
}
