import { WhrError } from '../../lib/errors.ts';
import type { RepositoryConfig } from '../config/schema.ts';

/** The branch that a repository's tasks start from and aim at. */
export function chooseTarget({ name, workflow, integration_branch }: RepositoryConfig, defaultBranch: string): string {
  if (workflow === 'published') return defaultBranch;
  const target = integration_branch ?? defaultBranch;
  if (workflow === 'prototype' && target.toLowerCase() === defaultBranch.toLowerCase()) {
    throw new WhrError(
      'usage',
      `The prototype workflow would move ${defaultBranch}, the default branch of ${name}, which only a human may ` +
        'change. Set integration_branch to another branch, or use the integration workflow.',
    );
  }
  return target;
}
