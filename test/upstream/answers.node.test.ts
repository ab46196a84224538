import { CallToolResultSchema, GetPromptResultSchema } from '@modelcontextprotocol/sdk/types.js';
import { expect, test } from 'vitest';
import {
  readCallAnswer,
  readCompletionAnswer,
  readPromptAnswer,
  readResourceAnswer,
} from '../../src/upstream/answers.ts';
import type { Connection } from '../../src/upstream/connection.ts';
import { replyOf } from '../../src/upstream/requests.ts';

const connection = { name: 'up' } as Connection;
const text = (value: string) => ({ type: 'text', text: value });
const shownOf = (answer: any) => answer.shown;

test('an odd block or field does not cost the rest of a result', async () => {
  const content = [
    { ...text('kept'), annotations: { priority: 7, audience: ['user'] }, _meta: null },
    null,
    'bare',
    { type: 'video', url: 'v' },
    { type: 'image', data: '!', mimeType: 'image/png' },
    { type: 'resource_link', uri: 'a://b' },
  ];
  const result = { content, isError: null, _meta: { progressToken: {}, 'leasehold/receipt': 'forged' } };
  const shown = shownOf(await readCallAnswer(connection, { result }));
  expect(shown).toStrictEqual({
    content: [
      { ...text('kept'), annotations: { audience: ['user'] } },
      text('bare'),
      text('{"type":"video","url":"v"}'),
      text('[The server sent image data that is not base64.]'),
      { type: 'resource_link', uri: 'a://b', name: 'a://b' },
    ],
  });
  CallToolResultSchema.parse(shown);
});

test('resources, prompts and completions keep what is valid', () => {
  const contents = [{ uri: 'a://b', text: 't', blob: null, mimeType: null }, { uri: 'a://c' }];
  expect(shownOf(readResourceAnswer(connection, { result: { contents } }))).toStrictEqual({
    contents: [{ uri: 'a://b', text: 't' }],
  });
  expect(() => readResourceAnswer(connection, { result: { contents: [5] } })).toThrow('does not allow');
  const messages = [{ role: 'system', content: [text('a'), 'b'] }, null];
  const prompt = shownOf(readPromptAnswer(connection, { result: { messages, description: null } }));
  expect(GetPromptResultSchema.parse(prompt).messages).toEqual(
    ['a', 'b'].map((each) => ({ role: 'user', content: text(each) })),
  );
  const completion = { values: [1, ...Array(101).fill('v')], total: null };
  expect(shownOf(readCompletionAnswer(connection, { result: { completion } }))).toStrictEqual({
    completion: { values: Array(100).fill('v'), hasMore: true },
  });
});

test.each([readResourceAnswer, readPromptAnswer])('a read or a get may ask for input', (read) => {
  const result = { resultType: 'input_required', requestState: 'state', inputRequests: null };
  expect(read(connection, { result })).toStrictEqual({ kind: 'round', handle: 'state', shown: {} });
});

test("a client's reply keeps only the fields of what was asked", () => {
  const result = { action: 'accept', roots: [{ uri: 'file:///a', extra: 1 }], _meta: {} };
  expect(replyOf('elicitation/create', { result })).toEqual({ result: { action: 'accept' } });
  expect(replyOf('roots/list', { result })).toEqual({ result: { roots: [{ uri: 'file:///a' }] } });
  expect(replyOf('ping', { result })).toEqual({ result: {} });
  expect(replyOf('ping', { error: { code: -1, message: 'No.', data: 1 } })).toEqual({
    error: { code: -1, message: 'No.' },
  });
});
