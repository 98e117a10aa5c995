import { type HostName, parseHostName } from '../host-name.ts';

/**
 * Finds where package managers would download from. The files are searched as text and never built into a tree, so
 * their size and nesting cost nothing, and one with a merge conflict in it still gives its hosts.
 */

export interface Format {
  kind: 'lock' | 'settings';
  /** Matches the end of a path. */
  name: RegExp;
  /** Matches a URL together with what marks it as a download location. Its group is the URL's start. */
  location: RegExp;
}

const URL_START = String.raw`(?:(?:git|sparse|registry)\+)?(https?://[^\s/"'<>?#,\\]{1,600})`;

/** In `lead`, a space stands for any run of blanks. Every repeat is bounded, so a search takes linear time. */
function format(kind: Format['kind'], name: RegExp, ...leads: RegExp[]): Format {
  const lead = leads.map(({ source }) => source.replaceAll(' ', String.raw`[\t\x20]{0,80}`)).join('|');
  return {
    kind,
    name: new RegExp(`(?:^|/)(?:${name.source})$`),
    location: new RegExp(`(?:${lead})${URL_START}`, 'gim'),
  };
}

const FORMATS = [
  format('lock', /package-lock\.json|npm-shrinkwrap\.json/, /"resolved" : "/),
  format('lock', /pnpm-lock\.yaml/, /\b(?:tarball|repo): ["']?/),
  format('lock', /yarn\.lock/, /^ resolved "?/, /^ resolution: "[^"\s]{1,300}?@/, /__archiveUrl=/),
  format('lock', /bun\.lock/, /": \["[^"\s]{1,300}?(?:@|", ")/),
  // Cargo writes its default registry as a git index that it no longer fetches.
  format('lock', /Cargo\.lock/, /^source = "(?!registry\+https:\/\/[^/]{1,255}\/rust-lang\/)/),
  format('lock', /poetry\.lock|uv\.lock|pdm\.lock/, /(?:^|[{,] )(?:url|registry|git) = "/),
  format('lock', /Pipfile\.lock/, /"(?:url|git|file)" : "/),
  format(
    'lock',
    /[^/]*(?:requirements|constraints)[^/]*\.(?:txt|in)|requirements\/[^/]+\.(?:txt|in)/,
    /^ (?:(?:-[ife]|--(?:extra-)?index-url|--find-links|--editable)[=\s]{0,80}["']?)?/,
    /^ [\w.,[\]-]{1,200} @ /,
  ),
  format('lock', /Gemfile\.lock|gems\.locked/, /^ remote: /),
  format('lock', /composer\.lock/, /"dist" : \{[^{}]{0,400}?"url" : "/),
  format('settings', /\.npmrc/, /^ (?:@[\w.-]{1,214}:)?registry = ["']?/),
  format('settings', /\.yarnrc/, /^ "?(?:@[\w.-]{1,214}:)?registry"? "?/),
  format('settings', /\.yarnrc\.yml/, /^ npmRegistryServer: ["']?/),
  format('settings', /bunfig\.toml/, /^ (?:registry|"?@?[\w.-]{1,214}"?) = (?:\{[^}\n]{0,400}?url = )?["']/),
  format('settings', /\.cargo\/config(?:\.toml)?/, /(?:^|[{,.]) (?:index|registry) = ["']/),
  format('settings', /pip\.(?:conf|ini)/, /^ (?:(?:(?:extra[-_])?index[-_]url|find[-_]links) [=:] )?/),
  format('settings', /uv\.toml|Pipfile/, /^ (?:url|(?:extra-)?index-url) = \[? ["']/),
  format(
    'settings',
    /pyproject\.toml/,
    /^\[\[tool\.(?:uv\.index|poetry\.source|pdm\.source)\]\][^[]{0,400}?^ url = ["']/,
    /^ (?:extra-)?index-url = \[? ["']/,
  ),
];

export const formatOf = (path: string) => FORMATS.find(({ name }) => name.test(path));

/** The first `limit` different hosts. An address or another port is left out, since the proxy would refuse it. */
export function downloadHosts({ location }: Format, text: string, limit: number): HostName[] {
  const plain = text.replaceAll('\\/', '/').replace(/(?<=__archiveUrl=https?)%3A%2F%2F([\w.-]{1,255})%2F/gi, '://$1/');
  const hosts = new Set<HostName>();
  let previous = '';
  for (const [, start = ''] of plain.matchAll(location)) {
    if (start === previous || !URL.canParse(start)) continue;
    previous = start;
    const { hostname, port } = new URL(start);
    const host = port === '' ? parseHostName(hostname) : undefined;
    if (host && hosts.add(host).size >= limit) break;
  }
  return [...hosts];
}
