import type { Hono } from 'hono';
import type { HttpEnv } from '../http/request.ts';

export function routeMcp(_app: Hono<HttpEnv>): void {}
