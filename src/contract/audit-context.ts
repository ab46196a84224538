/** Who asked for what. Each step of a request passes on a copy with what it has learned, and objects copy it into their events. */
export interface AuditContext {
  readonly type: string;
  readonly agent?: string;
  readonly keyId?: string;
  readonly turnId?: string;
  readonly traceId?: string;
  readonly resource?: string;
  readonly action?: string;
  readonly grantId?: string;
  readonly sessionId?: string;
  readonly messageId?: string;
}
