import { expect, test } from 'vitest';
import { describeCost } from './cost.ts';

test.each([
  [[1.5, 0.25], '$1.75'],
  [[0], '$0.00'],
  [[0.001], 'Under $0.01'],
  [[null], 'Unknown'],
  [[0, null], 'Unknown'],
  [[2, null], 'Unknown, at least $2.00'],
])('runs that cost %j read as "%s"', (costs, text) => {
  expect(describeCost(costs.map((cost_usd) => ({ cost_usd })))).toBe(text);
});
