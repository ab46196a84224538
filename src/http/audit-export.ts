import type { Hono } from 'hono';
import type { HttpEnv } from './request.ts';

export function routeAuditExport(_app: Hono<HttpEnv>): void {}
