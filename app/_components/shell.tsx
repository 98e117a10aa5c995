import Link from 'next/link';
import { createContext, type ReactNode, useContext, useEffect, useState } from 'react';
import type { Status } from '../../lib/api/objects.ts';
import { isWhrError } from '../../lib/errors.ts';
import { call, keepToken } from '../_client/api.ts';
import { live } from '../_client/live-events.ts';
import { useAction } from '../_client/use-action.ts';
import { type Query, useQuery } from '../_client/use-query.ts';
import { Badge } from './badge.tsx';
import { Logo } from './doorway.tsx';
import { Failure, Notice } from './notice.tsx';
import { Code } from './text.tsx';

const StatusContext = createContext<Query<Status>>({});

export const useStatus = () => useContext(StatusContext);

async function signOut(): Promise<void> {
  await call('POST /sign-out').catch((error) => {
    // A page whose token is refused can only forget it and sign in anew.
    if (!isWhrError(error) || error.code !== 'forbidden') throw error;
  });
  keepToken('');
  location.replace('/');
}

/** The frame of every signed-in page. */
export function Shell({ children }: { children: ReactNode }) {
  const status = useQuery('GET /status');
  const open = status.data?.open_decisions ?? 0;
  const [isReachable, setReachable] = useState(true);
  const leaving = useAction();
  useEffect(() => live.subscribe({ reachable: setReachable }), []);

  return (
    <StatusContext value={status}>
      <header className="border-b bg-surface">
        <nav className="mx-auto flex h-12 max-w-7xl items-stretch gap-3.5 px-4 *:flex *:items-center sm:gap-5 sm:px-6">
          <Link href="/" prefetch={false}>
            <Logo />
          </Link>
          <Link href="/" prefetch={false} className="gap-1.5 whitespace-nowrap hover:text-accent">
            Inbox {open > 0 && <Badge tone="warn">{open}</Badge>}
          </Link>
          <Link href="/changes" prefetch={false} className="whitespace-nowrap hover:text-accent">
            Changes
          </Link>
          <button
            type="button"
            className="ml-auto cursor-pointer whitespace-nowrap text-muted hover:text-ink"
            onClick={() => leaving.run(signOut)}
          >
            Sign out
          </button>
        </nav>
      </header>
      <main className="mx-auto flex max-w-7xl flex-col gap-5 px-4 pt-5 pb-12 sm:px-6">
        {!isReachable && (
          <div className="sticky top-2 z-10">
            <Notice tone="warn">
              The supervisor cannot be reached. This page catches up once <Code>whr serve</Code> is running again.
            </Notice>
          </div>
        )}
        <Failure message={leaving.error} />
        {children}
      </main>
    </StatusContext>
  );
}
