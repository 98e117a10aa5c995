import { useState } from 'react';
import { drafts } from './storage.ts';

/** Typed text that outlasts a reload, a new sign-in and a visit to another page. `key` must not change. */
export function useDraft(key: string): [string, (text: string) => void] {
  const [text, setText] = useState(() => drafts.get(key));
  const change = (next: string) => {
    drafts.set(key, next);
    setText(next);
  };
  return [text, change];
}
