import type { NextConfig } from 'next';

const config: NextConfig = {
  poweredByHeader: false,
  agentRules: false,
  images: { unoptimized: true },
  // `npm run check` type-checks the whole project, so a user's first start does not wait for it.
  typescript: { ignoreBuildErrors: true },
};

export default config;
