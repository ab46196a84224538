import type { fileOperations } from '../contract/files.ts';
import type { Handlers } from './call.ts';

export const fileHandlers: Handlers<typeof fileOperations> = {};
