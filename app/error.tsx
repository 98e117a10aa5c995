'use client';

import { Doorway } from './_components/doorway.tsx';

export default function PageError() {
  return (
    <Doorway title="This page could not be shown">
      <p className="text-muted">Your tasks are not affected, and what you typed is kept.</p>
      <button type="button" className="button" onClick={() => location.reload()}>
        Reload
      </button>
    </Doorway>
  );
}
