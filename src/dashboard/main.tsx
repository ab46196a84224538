import './no-eval.ts';
import { render } from 'preact';
import { App } from './app.tsx';
import { takeKeyFromAddress } from './state/key.ts';
import { applyTheme, storedTheme } from './state/theme.ts';

takeKeyFromAddress();
applyTheme(storedTheme());
render(<App />, document.getElementById('app') ?? document.body);
