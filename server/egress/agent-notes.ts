import type { Ledger } from '../tasks/ledger.ts';
import { hasEnded } from '../tasks/task-state.ts';
import type { HostRecords, HostVerdict } from './host-records.ts';
import { Memos } from './memos.ts';

/** A host that the agent wanted and has not heard the answer about. */
interface Wanted {
  host: string;
  /** It knows that the host waits for a human, and expects to hear more. */
  told?: boolean;
  /** What the human said with the answer. */
  remark?: string;
  /** The answer came when the work was already on its way to a review, so it is no reason to start the agent. */
  late?: boolean;
}

const waits = (host: string) =>
  `Your connection to ${host} was held, because the developer has not allowed that host yet, and your client gave ` +
  'up waiting. The developer has been asked, and you will be told the answer. Do not look for a way around this. ' +
  'Do what you can without the host, or end your turn.';

const tooLate = (task: string, host: string) =>
  `The answer about ${host} came after the agent had handed in its work, so it hears it in its next run. ` +
  `To start one now, use \`whr say ${task} <message>\`.`;

function outcome({ host, remark }: Wanted, verdict: HostVerdict): string {
  const news =
    verdict === 'allow'
      ? `The developer has allowed ${host}. If something failed for lack of it, try that again.`
      : `The developer has denied ${host}. Do without it, and do not look for a way around this.`;
  return remark ? `${news} The developer adds:\n\n${remark}` : news;
}

/**
 * Tells an agent what became of the hosts that it wanted. A waiting message sends a task back to its agent, so news
 * becomes a message only when the agent is due anyway, or when the task is idle and the news lets it go on: an
 * allow, or a denial with a remark.
 */
export class AgentNotes {
  readonly #ledger: Ledger;
  readonly #records: HostRecords;
  readonly #isHeld: (task: string, host: string) => boolean;
  readonly #wanted: Memos<Wanted[]>;

  constructor(ledger: Ledger, records: HostRecords, isHeld: (task: string, host: string) => boolean) {
    this.#ledger = ledger;
    this.#records = records;
    this.#isHeld = isHeld;
    this.#wanted = new Memos(ledger.store, 'egress_wanted');
  }

  held(task: string, host: string): void {
    if (!this.#find(task, host)) this.#note(task, { host });
  }

  /** Says so once for each host. */
  gaveUp(task: string, host: string): void {
    if (this.#find(task, host)?.told) return;
    const { store, messages, tasks } = this.#ledger;
    store.transaction(() => {
      this.#note(task, { host, told: true });
      messages.add(task, waits(host), 'supervisor');
      tasks.update(task);
    });
  }

  remark(task: string, host: string, remark: string): void {
    this.#note(task, { host, remark });
  }

  deliverAll(): void {
    for (const task of this.#wanted.keys()) this.deliver(task);
  }

  /** Passes on the answers that have come, if the task is at a step where they can be heard. */
  deliver(taskId: string): void {
    const wanted = this.#wanted.get(taskId);
    if (!wanted) return;
    const { store, messages, tasks, events } = this.#ledger;
    const task = tasks.get(taskId);
    const kept: Wanted[] = [];
    const news: string[] = [];
    const missed: string[] = [];
    for (const entry of hasEnded(task) ? [] : wanted) {
      const verdict = this.#records.verdict({ repository: task.repository, task: taskId }, entry.host);
      // A connection that is still held gets the answer itself.
      if (verdict && !entry.told && !entry.remark && this.#isHeld(taskId, entry.host)) continue;
      const wakes = !entry.late && (verdict === 'allow' || Boolean(entry.remark));
      const isLate = verdict && ['check', 'review', 'push'].includes(task.step);
      if (verdict && (task.step === 'agent' || (task.step === 'idle' && wakes))) news.push(outcome(entry, verdict));
      else kept.push(isLate ? { ...entry, late: true } : entry);
      if (isLate && wakes) missed.push(entry.host);
    }
    store.transaction(() => {
      if (kept.length === 0) this.#wanted.delete(taskId);
      else if (JSON.stringify(kept) !== JSON.stringify(wanted)) this.#wanted.set(taskId, kept);
      for (const host of missed) events.transcript('notice', taskId, { text: tooLate(taskId, host) });
      if (news.length === 0) return;
      messages.add(taskId, news.join('\n\n'), 'supervisor');
      tasks.update(taskId, { step: 'agent' });
    });
  }

  #find(task: string, host: string): Wanted | undefined {
    return this.#wanted.get(task)?.find((entry) => entry.host === host);
  }

  #note(task: string, changes: Wanted): void {
    const others = (this.#wanted.get(task) ?? []).filter(({ host }) => host !== changes.host);
    this.#wanted.set(task, [...others, { ...this.#find(task, changes.host), ...changes }]);
  }
}
