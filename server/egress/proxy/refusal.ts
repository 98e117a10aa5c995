import { STATUS_CODES } from 'node:http';
import type { EgressResult } from '../../../lib/api/oversight.ts';

/** Why a request went no further. The message goes to the client and into the egress log. */
export class Refusal extends Error {
  readonly status: number;
  readonly result: EgressResult;

  constructor(status: number, message: string, result: EgressResult = 'refused') {
    super(message);
    this.status = status;
    this.result = result;
  }

  /** The whole response. Clients show only the status line of a refused tunnel, so the reason is there too. */
  toResponse(): string {
    const body = `Workharbor: ${this.message}\n`;
    const phrase = `${STATUS_CODES[this.status]}: ${this.message.replace(/[^ -~]/g, '?').slice(0, 300)}`;
    const headers = `Content-Type: text/plain; charset=utf-8\r\nContent-Length: ${Buffer.byteLength(body)}`;
    return `HTTP/1.1 ${this.status} ${phrase}\r\n${headers}\r\nConnection: close\r\n\r\n${body}`;
  }
}

export const unreachable = (message: string) => new Refusal(502, message, 'failed');
