import { WhrError } from '../../lib/errors.ts';
import type { Agent } from './agent.ts';
import { claude } from './claude/claude.ts';

const AGENTS = [claude];

export function findAgent(name = claude.name): Agent {
  const agent = AGENTS.find((known) => known.name === name);
  if (agent) return agent;
  const names = AGENTS.map((known) => known.name).join(', ');
  throw new WhrError('usage', `There is no agent ${JSON.stringify(name)}. Choose from: ${names}.`);
}
