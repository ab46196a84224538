export { type Client, createClient, type TurnClient } from './client.ts';
export { LeaseholdError } from './errors.ts';
export { Busy, Failed } from './listen/outcomes.ts';
export type { Handler, Listener, ListenerStatus, ListenOptions } from './listen/types.ts';
export type { OperationMethods } from './operations.ts';
export type { CallOptions, ClientOptions, WebSocketClass } from './options.ts';
export type { CompletionOptions, ItemOf, ListName, TakeBackName } from './loops.ts';
export * from './verify-audit.ts';
export * from './verify-receipts.ts';

export type { Agent } from '../contract/agents.ts';
export type { AuditEvent, Stats } from '../contract/audit.ts';
export type { Capability, Constraints } from '../contract/capabilities.ts';
export type { Hit, StoredFile } from '../contract/files.ts';
export type { Grant } from '../contract/grants.ts';
export type { Ack, Acked, Message } from '../contract/inbox.ts';
export type { Key } from '../contract/keys.ts';
export { LIMITS } from '../contract/limits.ts';
export type { Delivery, DeliveryState, Receipt } from '../contract/messages.ts';
export type { Page } from '../contract/operation.ts';
export type { Input, OperationName, Output } from '../contract/operations.ts';
export type { Refusal, RefusalCode, RefusalKind } from '../contract/refusals.ts';
export type { Bar, Collaboration, Route, Session, Tally } from '../contract/sessions.ts';
export type {
  Closing,
  ClosingRecord,
  Meter,
  ReceiptClaims,
  Task,
  TaskStatus,
  Upstream,
} from '../contract/tools.ts';
export type { Turn } from '../contract/turns.ts';
export type { Workspace } from '../contract/workspaces.ts';
