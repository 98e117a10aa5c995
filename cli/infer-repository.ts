import { existsSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { LIMITS } from '../lib/limits.ts';

/** `scheme://...`, or git's `host:path`, where no slash comes before the colon. */
export const isRemoteUrl = (text: string) => /^[^/]+:/.test(text);

/**
 * The repository that `folder` is in or is a clone of, if just one fits. It reads files and never runs git, since an
 * agent may have written this tree's config.
 */
export function inferRepository(folder: string, repositories: { name: string; url: string }[]): string | undefined {
  const root = findWorkTree(folder);
  if (root === undefined) return undefined;
  const gitFolder = findGitFolder(root);
  for (const address of [root, gitFolder, ...readRemoteUrls(gitFolder)]) {
    const wanted = identify(address, root);
    const [match, another] = repositories.filter(({ url }) => identify(url, root) === wanted);
    if (match) return another ? undefined : match.name;
  }
  return undefined;
}

function findWorkTree(folder: string): string | undefined {
  if (existsSync(join(folder, '.git'))) return folder;
  return dirname(folder) === folder ? undefined : findWorkTree(dirname(folder));
}

/** In a linked work tree or a submodule, `.git` is a file that points to the real folder. */
function findGitFolder(root: string): string {
  const own = resolve(root, /^gitdir: (.+)/.exec(readSmallFile(join(root, '.git')))?.[1] ?? '.git');
  return resolve(own, readSmallFile(join(own, 'commondir')).trim());
}

/** Those of `origin` come first. */
function readRemoteUrls(gitFolder: string): string[] {
  const urls: string[] = [];
  let remote: string | undefined;
  for (const line of readSmallFile(join(gitFolder, 'config'))
    .split('\n')
    .map((text) => text.trim())) {
    if (line.startsWith('[')) remote = /^\[remote "(.*)"\]/i.exec(line)?.[1];
    const url = /^url\s*=\s*"?(.+?)"?$/i.exec(line)?.[1];
    if (url && remote === 'origin') urls.unshift(url);
    else if (url && remote !== undefined) urls.push(url);
  }
  return urls;
}

function readSmallFile(path: string): string {
  try {
    const stats = statSync(path);
    return stats.isFile() && stats.size <= LIMITS.configBytes ? readFileSync(path, 'utf8') : '';
  } catch {
    return '';
  }
}

/** The same text for every way to address one repository: over https or ssh, with or without `.git`. */
function identify(address: string, base: string): string {
  const location = address.replace(/^file:\/\//, '');
  if (!isRemoteUrl(location)) {
    const path = resolve(base, location);
    return (existsSync(path) ? realpathSync(path) : path).replace(/\/\.git$/, '');
  }
  const url = URL.canParse(location) && location.includes('://') ? new URL(location) : undefined;
  const [, host = '', path = ''] = url
    ? ['', url.hostname, url.pathname]
    : (/^(?:[^@]*@)?([^:]*):(.*)$/s.exec(location) ?? []);
  return `${host.toLowerCase()}:${path.replace(/^\//, '').replace(/(\.git)?\/?$/, '')}`;
}
