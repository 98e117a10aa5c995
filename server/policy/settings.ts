import type { PolicyChange } from '../../lib/api/objects.ts';
import type { Config, RepositoryConfig } from '../config/schema.ts';

/** The settings of one repository, or the egress routes, that count as policy. Each is one key and one text. */
export type Settings = Map<string, string>;

/** The scope of the routes. No repository has an empty name. */
export const ROUTES = '';

const ACTION_PREFIX = 'policy.';
const ROUTE_PREFIX = 'egress.routes.';

const prefixed = (prefix: string, values: Record<string, string>) =>
  Object.entries(values).map(([key, value]): [string, string] => [prefix + key, value]);

const unprefixed = (prefix: string, settings: Settings) =>
  Object.fromEntries(
    [...settings].flatMap(([key, value]) => (key.startsWith(prefix) ? [[key.slice(prefix.length), value]] : [])),
  );

export const DEFAULT_SETTINGS: Settings = new Map([['workflow', 'integration']]);

/** By scope. */
export function settingsOf({ repositories, egress }: Config): Map<string, Settings> {
  const ofRepository = ({ name, workflow, integration_branch, policy }: RepositoryConfig): [string, Settings] => {
    const settings = new Map([['workflow', workflow], ...prefixed(ACTION_PREFIX, policy)]);
    return [name, integration_branch === undefined ? settings : settings.set('integration_branch', integration_branch)];
  };
  return new Map([[ROUTES, new Map(prefixed(ROUTE_PREFIX, egress.routes))], ...repositories.map(ofRepository)]);
}

/** The config with these settings in place of its own. A value that nobody knows is left for its reader to refuse. */
export function withSettings(config: Config, settingsFor: (scope: string) => Settings): Config {
  return {
    ...config,
    egress: { ...config.egress, routes: unprefixed(ROUTE_PREFIX, settingsFor(ROUTES)) },
    repositories: config.repositories.map((repository) => {
      const settings = settingsFor(repository.name);
      return {
        ...repository,
        workflow: settings.get('workflow') as RepositoryConfig['workflow'],
        integration_branch: settings.get('integration_branch'),
        policy: unprefixed(ACTION_PREFIX, settings),
      };
    }),
  };
}

export function changesBetween(scope: string, from: Settings, to: Settings): PolicyChange[] {
  return [...new Set([...from.keys(), ...to.keys()])]
    .sort()
    .filter((key) => from.get(key) !== to.get(key))
    .map((key) => ({
      repository: scope === ROUTES ? null : scope,
      key,
      from: from.get(key) ?? null,
      to: to.get(key) ?? null,
    }));
}
