import { StringDecoder } from 'node:string_decoder';
import { createParser } from 'eventsource-parser';
import { z } from 'zod';
import { LIMITS } from '../../lib/limits.ts';
import { parseUntrustedJson } from '../../lib/untrusted-json.ts';

const BYTES_PER_TOKEN = 4;
/** A read from the provider's cache is billed at this share of an input token, and counts as much. */
const CACHE_READ_SHARE = 0.1;

const count = z.number().min(0).nullish();
const Usage = z.object({
  input_tokens: count,
  output_tokens: count,
  cache_creation_input_tokens: count,
  cache_read_input_tokens: count,
});
const Report = z.object({ type: z.string(), usage: Usage.optional(), message: z.object({ usage: Usage }).optional() });

/** Counts one request's tokens from the reply as it passes. What a cut reply never reported is estimated from sizes. */
export class UsageMeter {
  readonly #requestBytes: number;
  readonly #decoder = new StringDecoder();
  readonly #events = createParser({ onEvent: ({ event, data }) => this.#read(data, event === 'content_block_delta') });
  #usage: z.infer<typeof Usage> | undefined;
  #final = false;
  #outputBytes = 0;
  #wholeBody = '';

  constructor(requestBytes: number) {
    this.#requestBytes = requestBytes;
  }

  feed(chunk: Buffer, streamed: boolean): void {
    const text = this.#decoder.write(chunk);
    if (streamed) this.#events.feed(text);
    else if (this.#wholeBody.length < LIMITS.modelRequestBytes) this.#wholeBody += text;
  }

  tokens(): number {
    if (this.#wholeBody) this.#read(this.#wholeBody, false);
    const usage = this.#usage ?? { input_tokens: this.#requestBytes / BYTES_PER_TOKEN };
    const estimated = this.#final ? 0 : (this.#outputBytes + this.#wholeBody.length) / BYTES_PER_TOKEN;
    return Math.ceil(
      (usage.input_tokens ?? 0) +
        (usage.cache_creation_input_tokens ?? 0) +
        (usage.cache_read_input_tokens ?? 0) * CACHE_READ_SHARE +
        Math.max(usage.output_tokens ?? 0, estimated),
    );
  }

  #read(data: string, isOutput: boolean): void {
    if (isOutput) {
      this.#outputBytes += data.length;
      return;
    }
    try {
      const report = Report.parse(parseUntrustedJson(data, { maxBytes: LIMITS.modelRequestBytes }));
      const usage = report.usage ?? report.message?.usage;
      if (!usage) return;
      this.#usage = {
        ...this.#usage,
        ...Object.fromEntries(Object.entries(usage).filter(([, value]) => value !== null)),
      };
      this.#final ||= report.type !== 'message_start';
    } catch {
      // The estimate stands in for what cannot be read.
    }
  }
}
