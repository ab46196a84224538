import type { Refusal, RefusalCode, RefusalKind } from '../contract/refusals.ts';

/** The service said no. `code` is stable, and `hint` says what to do next. */
export class LeaseholdError extends Error implements Refusal {
  override readonly name = 'LeaseholdError';
  readonly code: RefusalCode;
  readonly kind: RefusalKind;
  readonly hint: string;
  readonly retryable: boolean;
  readonly details: Refusal['details'];

  constructor({ code, kind, message, hint, retryable, details }: Refusal, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
    this.kind = kind;
    this.hint = hint;
    this.retryable = retryable;
    this.details = details;
  }
}
