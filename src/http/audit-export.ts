import type { Hono } from 'hono';
import { OPERATIONS } from '../contract/operations.ts';
import { perform } from '../kernel/perform.ts';
import { PRIVATE, refusalAnswer } from '../web/answers.ts';
import { type HttpEnv, incomingOf } from '../web/incoming.ts';
import { readQuery } from './request.ts';

const HEADERS = { ...PRIVATE, 'content-type': 'application/x-ndjson' };

export function routeAuditExport(app: Hono<HttpEnv>): void {
  app.get(OPERATIONS.exportAudit.path, async (c) => {
    const result = await perform('exportAudit', incomingOf(c), () => readQuery(c, OPERATIONS.exportAudit));
    return result.ok ? new Response(result.value, { headers: HEADERS }) : refusalAnswer(result.error);
  });
}
