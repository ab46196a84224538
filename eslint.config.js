import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import globals from 'globals';
import tseslint from 'typescript-eslint';

const FACES = ['http', 'mcp', 'a2a', 'oauth', 'binding'];
const ON_THE_CLIENT = ['cli', 'dashboard', 'conformance'];
const ABOVE_OBJECTS = [...FACES, ...ON_THE_CLIENT, 'client', 'web', 'kernel'];
const SERVER_ONLY = [
  ...FACES,
  'web',
  'kernel',
  'durable-objects',
  'authority',
  'transport',
  'tasks',
  'crypto',
];

const folders = (names, message) => ({ regex: `^\\.\\./(.*/)?(${names.join('|')})/`, message });
const layer = (files, ...patterns) => ({
  files,
  rules: { 'no-restricted-imports': ['error', { patterns }] },
});

const ONE_WAY = 'Imports run one way: faces, kernel, objects, pure cores, contract.';
const ON_THE_API = 'This is built on the client and the public API alone.';
const NOT_AUTHORITY = {
  regex: '/(authority|agent|files)/|/contract/(grants|capabilities|turns)\\.ts$',
  message: 'Transport knows nothing of authority.',
};
const NO_RUNTIME = {
  regex: '^(cloudflare|node):',
  message: 'This code runs anywhere, so it imports no runtime.',
};
const OBJECTS = 'agent|authority|directory|files|inbox|ledger|login|registry|session';
const BY_PROTOCOL = 'Of an object, only its protocol.ts is imported from outside its folder.';
const FROM_ABOVE = {
  regex: `/durable-objects/(storage/|(${OBJECTS})/(?!protocol\\.ts$))`,
  message: BY_PROTOCOL,
};
const FROM_BESIDE = { regex: `^(\\.\\.?/)+(${OBJECTS})/(?!protocol\\.ts$)`, message: BY_PROTOCOL };
const TRANSPORT_OBJECTS = ['durable-objects/{session,inbox,directory}/**'];

export default defineConfig(
  { ignores: ['dist', '.wrangler', 'coverage', '**/node_modules'] },
  js.configs.recommended,
  { files: ['**/*.{js,mjs}'], languageOptions: { globals: globals.node } },
  {
    files: ['**/*.{ts,tsx}'],
    extends: [tseslint.configs.strictTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      '@typescript-eslint/no-floating-promises': 'error',
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      '@typescript-eslint/no-unused-vars': [
        'error',
        { argsIgnorePattern: '^_', varsIgnorePattern: '^_$', ignoreRestSiblings: true },
      ],
      '@typescript-eslint/restrict-template-expressions': ['error', { allowNumber: true }],
      // `return refuse(...)` and `() => db.run(...)` read better than their braced forms.
      '@typescript-eslint/no-confusing-void-expression': 'off',
      '@typescript-eslint/no-invalid-void-type': 'off',
      '@typescript-eslint/no-meaningless-void-operator': 'off',
      // A query names the shape of its rows this way.
      '@typescript-eslint/no-unnecessary-type-parameters': 'off',
    },
  },
  {
    // Tests poke at untyped JSON, so they keep the rules about promises and drop those about types.
    files: ['test/**/*.{ts,tsx}'],
    extends: [tseslint.configs.disableTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      '@typescript-eslint/no-floating-promises': 'error',
      '@typescript-eslint/explicit-function-return-type': 'off',
      '@typescript-eslint/no-non-null-assertion': 'off',
      '@typescript-eslint/no-explicit-any': 'off',
    },
  },
  { files: ['*.config.ts'], extends: [tseslint.configs.disableTypeChecked] },

  layer(['src/contract/**'], { regex: '^(?!zod$|\\./)', message: 'The contract imports only zod.' }),
  layer(
    ['src/authority/**'],
    folders([...ABOVE_OBJECTS, 'durable-objects', 'transport', 'crypto'], ONE_WAY),
    NO_RUNTIME,
  ),
  layer(
    ['src/transport/**'],
    folders([...ABOVE_OBJECTS, 'durable-objects', 'crypto'], ONE_WAY),
    NO_RUNTIME,
    NOT_AUTHORITY,
  ),
  layer(['src/tasks/**'], folders([...ABOVE_OBJECTS, 'durable-objects', 'upstream'], ONE_WAY), NO_RUNTIME),
  layer(
    ['src/{crypto,search,upstream,webhooks}/**'],
    folders([...ABOVE_OBJECTS, 'durable-objects'], ONE_WAY),
  ),
  layer(['durable-objects/**'], folders(ABOVE_OBJECTS, ONE_WAY), FROM_BESIDE),
  layer(TRANSPORT_OBJECTS, folders(ABOVE_OBJECTS, ONE_WAY), FROM_BESIDE, NOT_AUTHORITY),
  layer(['src/kernel/**'], folders([...FACES, ...ON_THE_CLIENT, 'client', 'web'], ONE_WAY), FROM_ABOVE, {
    regex: '^(hono|@hono/)',
    message: 'The kernel knows no HTTP.',
  }),
  layer(
    [`src/{${FACES.join(',')},web}/**`],
    folders([...ON_THE_CLIENT, 'client'], ONE_WAY),
    folders(FACES, 'No face imports another.'),
    FROM_ABOVE,
  ),
  layer(
    ['src/client/**'],
    folders([...SERVER_ONLY, ...ON_THE_CLIENT], 'The client is built on the contract alone.'),
    NO_RUNTIME,
  ),
  layer([`src/{${ON_THE_CLIENT.join(',')}}/**`], folders(SERVER_ONLY, ON_THE_API)),
  // These foresee what the service would take as a narrowing, by the service's own pure rules.
  layer(
    ['src/cli/apply/grants.ts', 'src/dashboard/model/grants.ts'],
    folders(
      SERVER_ONLY.map((name) =>
        name.replace(/^authority$/, 'authority(?!/(terms|capabilities|rule-reach)\\.ts$)'),
      ),
      ON_THE_API,
    ),
  ),
  {
    files: ['src/transport/**', ...TRANSPORT_OBJECTS],
    rules: {
      'no-restricted-syntax': [
        'error',
        {
          selector:
            ':matches(Identifier[name=/grant/i], Literal[value=/grant/i], TemplateElement[value.raw=/grant/i])',
          message: 'Transport never speaks of grants: it carries the audit context without looking inside.',
        },
      ],
    },
  },
);
