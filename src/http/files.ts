import type { Hono } from 'hono';
import type { HttpEnv } from './request.ts';

export function routeFiles(_app: Hono<HttpEnv>): void {}
