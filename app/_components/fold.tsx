import { type ReactNode, useState } from 'react';

/** A row of a card that unfolds. Its children exist only while it is open, so they read fresh data each time. */
export function Fold({ title, children }: { title: string; children: ReactNode }) {
  const [isOpen, setOpen] = useState(false);
  return (
    <details onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary className="flex min-h-11 items-center gap-2.5 px-4 hover:bg-sunken sm:pointer-fine:min-h-9">
        <span className="fold-mark" />
        {title}
      </summary>
      {isOpen && <div className="border-t">{children}</div>}
    </details>
  );
}
