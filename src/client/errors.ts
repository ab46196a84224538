import { type Refusal, refusal, type RefusalCode, type RefusalKind } from '../contract/refusals.ts';

/** The service said no, or could not be reached. `code` is stable, and `hint` says what to do next. */
export class LeaseholdError extends Error implements Refusal {
  override readonly name = 'LeaseholdError';
  readonly code: RefusalCode;
  readonly kind: RefusalKind;
  readonly hint: string;
  readonly retryable: boolean;
  readonly details: Refusal['details'];
  /** True if some attempt of this call got no clear answer, so that it may have taken effect all the same. */
  inDoubt = false;

  constructor({ code, kind, message, hint, retryable, details }: Refusal, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
    this.kind = kind;
    this.hint = hint;
    this.retryable = retryable;
    this.details = { ...details };
  }
}

export const errorOf = (...why: Parameters<typeof refusal>): LeaseholdError =>
  new LeaseholdError(refusal(...why));

/** For input that cannot even be put on the wire. It has the form that the service would have given it. */
export const fieldError = (field: string, problem: string): LeaseholdError =>
  errorOf('invalid_request', `${field}: ${problem}`, { fields: [{ field, problem }] });

/** How long the service asked to be left alone. */
export const askedWaitMs = ({ details }: LeaseholdError): number => Number(details.retryAfterMs) || 0;

export const hasCode = (thrown: unknown, ...codes: RefusalCode[]): thrown is LeaseholdError =>
  thrown instanceof LeaseholdError && codes.includes(thrown.code);
