'use client';

import type { ReactNode } from 'react';
import { SessionGate } from '../_components/session-gate.tsx';
import { Shell } from '../_components/shell.tsx';

export default function SignedInLayout({ children }: { children: ReactNode }) {
  return (
    <SessionGate>
      <Shell>{children}</Shell>
    </SessionGate>
  );
}
