import type { toolOperations } from '../contract/tools.ts';
import type { Handlers } from './call.ts';

export const toolHandlers: Handlers<typeof toolOperations> = {};
