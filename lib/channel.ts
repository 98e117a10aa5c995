/**
 * The protocol between the supervisor and a guest: HTTP/2 on one byte stream, with the guest as the server. A guest can
 * outlive the supervisor that started it, so any change to these routes or to their frames needs a new version.
 */
export const PROTOCOL_VERSION = 1;

export const CHANNEL = {
  /** Replies with JSON that holds the `protocol` version. */
  hello: '/hello',
  /** Runs a process for as long as the stream lives, in frames. */
  exec: '/exec',
  /** Starts the one process that outlives the channel. The body is a `ProcessSpec`. A repeat does nothing. */
  agentStart: '/agent/start',
  /** Writes the body to the agent as a line, once per `id`. */
  agentInput: '/agent/input',
  agentEndInput: '/agent/end-input',
  /** Streams the agent's frames. They are numbered from one, and the first one sent is the one after `after`. */
  agentOutput: '/agent/output',
  /** Lets the guest forget the frames up to `through`. */
  agentAck: '/agent/ack',
  /** Streams a frame for each connection to the model port that nobody has claimed. */
  connections: '/connections',
  /** Becomes the connection `id`. */
  claim: '/connections/claim',
} as const;

/** Where the guest listens, on the sandbox's loopback, for the agent's model requests. */
export const MODEL_PORT = 47_420;

/** The descriptor on which a guest or the web process inherits its listening socket. */
export const LISTENER_FD = 3;

export const STREAM_WINDOW_BYTES = 1024 * 1024;

/** In MiB. It leaves room for every stream's window, so that stalled streams cannot reset the others. */
export const SESSION_MEMORY = 256;

export interface ProcessSpec {
  argv: string[];
  cwd: string;
  /** The whole environment. */
  env: Record<string, string>;
  /** Written before the process starts. */
  files?: Record<string, string>;
}

/** The payload of an `exit` frame. */
export interface ProcessExit {
  /** 128 plus its number for a signal, and 127 if the program did not start. */
  code: number;
  /** The end of an agent's stderr. */
  stderr?: string;
}
