import { useRef, useState } from 'react';
import { messageOf } from '../../lib/errors.ts';

export interface Action {
  /** Does nothing while an earlier call is under way. A failure becomes `error`. */
  run(work: () => Promise<unknown>): Promise<void>;
  busy: boolean;
  error: string | undefined;
}

export function useAction(): Action {
  const running = useRef(false);
  const [state, setState] = useState<Omit<Action, 'run'>>({ busy: false, error: undefined });

  async function run(work: () => Promise<unknown>) {
    if (running.current) return;
    running.current = true;
    setState({ busy: true, error: undefined });
    const error = await work().then(() => undefined, messageOf);
    running.current = false;
    setState({ busy: false, error });
  }
  return { run, ...state };
}
