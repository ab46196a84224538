import { LIMITS } from '../contract/limits.ts';
import { type JsonObject, member } from './json.ts';
import { hasTasks } from './requests.ts';

export interface ServerInfo {
  /** Whether it speaks 2026-07-28, and so needs no handshake. */
  isModern: boolean;
  hasTasks: boolean;
  offers: { tools: boolean; resources: boolean; prompts: boolean; completions: boolean };
  instructions: string | null;
}

/** Reads the result of `server/discover` or of `initialize`. */
export function serverInfoOf({ capabilities, instructions }: JsonObject, isModern: boolean): ServerInfo {
  const declares = (name: string): boolean => Boolean(member(capabilities, name));
  const [resources, prompts] = [declares('resources'), declares('prompts')];
  return {
    isModern,
    hasTasks: isModern && hasTasks(capabilities),
    // A server that declares nothing at all has most likely forgotten to declare its tools.
    offers: {
      tools: declares('tools') || !(resources || prompts),
      resources,
      prompts,
      completions: declares('completions'),
    },
    instructions:
      (typeof instructions === 'string' && instructions.slice(0, LIMITS.upstreamInstructionChars)) || null,
  };
}
