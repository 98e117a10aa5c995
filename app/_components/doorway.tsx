import type { ReactNode } from 'react';
import { PageTitle } from './text.tsx';

export function Logo() {
  return (
    <span className="inline-flex items-center gap-2 font-semibold whitespace-nowrap">
      {/* biome-ignore lint/performance/noImgElement: next/image sets an inline style, which the CSP forbids */}
      <img src="/icon.svg" alt="" width={24} height={24} />
      Workharbor
    </span>
  );
}

/** The frame of a page that needs no session. */
export function Doorway({ title, children }: { title: string; children: ReactNode }) {
  return (
    <main className="mx-auto flex max-w-sm flex-col items-center gap-5 px-4 pt-[16vh] pb-8">
      <PageTitle text={title} />
      <Logo />
      <div className="card flex w-full flex-col gap-3 p-5">
        <h1 className="text-lg font-semibold">{title}</h1>
        {children}
      </div>
    </main>
  );
}
