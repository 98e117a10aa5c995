/** Key formats that are secret wherever they appear. Each pattern is global and runs in linear time. */
export const SECRET_FORMATS: readonly { kind: string; pattern: RegExp }[] = [
  { kind: 'Anthropic key', pattern: /sk-ant-[a-z]{2,8}\d\d-[\w-]{16,}/g },
  { kind: 'OpenAI key', pattern: /\bsk-(?:(?:proj|svcacct|admin)-[\w-]{40,}|[A-Za-z0-9]{48,})/g },
  { kind: 'GitHub token', pattern: /gh[pousr]_[A-Za-z0-9]{36,}|github_pat_\w{40,}/g },
  { kind: 'GitLab token', pattern: /gl(?:pat|dt|rt|ptt)-[\w.-]{20,}/g },
  { kind: 'AWS access key', pattern: /\b(?:AKIA|ASIA)[A-Z0-9]{16}\b/g },
  { kind: 'Google API key', pattern: /\bAIza[\w-]{35}/g },
  { kind: 'Slack token', pattern: /xox[abeprs]-\d[A-Za-z0-9-]{16,}/g },
  { kind: 'Stripe key', pattern: /\b[sr]k_live_[A-Za-z0-9]{20,}/g },
  { kind: 'npm token', pattern: /\bnpm_[A-Za-z0-9]{36}\b/g },
  { kind: 'Workharbor token', pattern: /whr_(?:cli|run)_[\w-]{43}/g },
  {
    // Only headers and long base64 lines count as the body, so a planted header cannot hide code from a reviewer.
    kind: 'private key',
    pattern:
      /-----BEGIN [A-Z0-9 ]{0,24}PRIVATE KEY(?: BLOCK)?-----(?:(?:\\[rn]|[\s+-]){1,16}(?:Proc-Type|DEK-Info): [\w,-]{1,64}){0,2}(?:(?:\\[rn]|[\s+-]){1,16}[A-Za-z0-9/][A-Za-z0-9+/=]{39,}){1,512}(?:(?:(?:\\[rn]|[\s+-]){1,16}[A-Za-z0-9+/=]{1,39}){0,2}(?:\\[rn]|[\s+-]){0,16}-----END [A-Z0-9 ]{0,24}PRIVATE KEY(?: BLOCK)?-----)?/g,
  },
];
