import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['{app,cli,e2e,guest,lib,scripts,server}/**/*.test.ts'],
    testTimeout: 120_000,
    hookTimeout: 120_000,
    maxWorkers: 2,
    expect: { requireAssertions: true, poll: { timeout: 60_000, interval: 50 } },
  },
});
