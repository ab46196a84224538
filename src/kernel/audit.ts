import type { auditOperations } from '../contract/audit.ts';
import type { Handlers } from './call.ts';

export const auditHandlers: Handlers<typeof auditOperations> = {};
