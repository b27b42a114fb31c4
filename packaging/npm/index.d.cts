/** A server as a host's config has it. For a remote one, `command` is its URL. */
export interface Server {
  command: string;
  args?: readonly string[];
  env?: Readonly<Record<string, string>>;
  cwd?: string;
}

export interface Options {
  /** Flags that `verify` and `exec` share, such as `--policy FILE` or `--sandbox`. */
  flags?: readonly string[];
  /** Flags for `exec` alone, such as `--lazy`. */
  execFlags?: readonly string[];
  /** The path of `mcp-probe`. By default it is the one in this package. */
  binary?: string;
  /** Ends the verification early. */
  signal?: AbortSignal;
}

/** What the official SDK's `StdioClientTransport` takes. */
export interface Launch {
  command: string;
  args: string[];
  env: Record<string, string>;
  cwd: string;
}

export interface Reason {
  /** Such as `NO_RECEIPT` or `REVOKED`. */
  code: string;
  message: string;
  hint: string;
}

export interface Subject {
  name: string;
  digest: { sha256?: string; sha512?: string };
  binding: "closure" | "image" | "tree" | "file" | "endpoint";
}

export interface Verified {
  verified: true;
  reasons: Reason[];
  subject: Subject;
  receipt: { id: string; signer: string; probedAt: string; expiresAt: string };
  /** For showing only: secrets in it are redacted, and nothing would guard it. */
  launch?: string[];
  notBound?: string[];
}

export interface Refused {
  verified: false;
  reasons: Reason[];
  subject: Subject | null;
}

export type Verdict = Verified | Refused;

/** The server has no fresh, valid receipt. */
export class RefusedError extends Error {
  constructor(verdict: Refused);
  verdict: Refused;
}

/** Nothing was decided, so the server must not start. */
export class UndecidedError extends Error {}

/** Whether the server may start. A refusal is a value; only `UndecidedError` is thrown. */
export function verify(server: Server, options?: Options): Promise<Verdict>;

/** Verifies the server, and gives the launch that starts it behind `mcp-probe exec`. Throws `RefusedError`. */
export function launch(server: Server, options?: Options): Promise<Launch>;
