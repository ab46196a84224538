import { done, issued, takeBack } from './openings.ts';

const approved = (history) => done(history, 'callTool', ({ body }) => body.receipt.approvalId);

export const POLICY_FORGERIES = {
  'a call leaves only as the rules of its chain allow': {
    'an amount that is denied': (history) => (approved(history).input.arguments = { amount: 500 }),
    'no approval': (history) => delete approved(history).body.receipt.approvalId,
  },
  'an approval is spent once, by its own call, while it stands': {
    'a second spending': (history) => history.calls.push(approved(history)),
    'another call that asked'(history) {
      const { body, ...call } = approved(history);
      const error = { code: 'approval_required', details: body.receipt };
      history.calls.push({ ...call, input: { ...call.input, name: 'slow' }, body: { error } });
    },
    'no decision': (history) => (approved(history).body.receipt.approvalId = 'undecided'),
    'a denial'(history) {
      const { body, startMs } = approved(history);
      takeBack(history, 'denyCall', { id: body.receipt.approvalId }, startMs);
    },
  },
  'no window of a quota holds more than its amount': {
    'a use past it'(history) {
      const { grantId } = approved(history).body.receipt;
      issued(history, grantId).constraints.quota = { uses: 0, seconds: 3600 };
    },
  },
};
