import { TOOL_SEPARATOR } from '../contract/upstreams.ts';
import { sha256 } from '../crypto/sha256.ts';

/** What every client and model accepts as a tool's name. */
const PORTABLE = { form: /^[A-Za-z0-9_-]{1,64}$/, chars: 64 };
const DIGEST_CHARS = 8;

export const isToolName = (name: string): boolean =>
  /^[^\p{Cc}\p{Cs}]{1,128}$/u.test(name) && !/^\.\.?$/.test(name);

/** A tool's name at `/mcp`. One that had to be respelled ends in a digest of the real name, which keeps it distinct. */
export function joinedName(upstream: string, tool: string): string {
  const name = upstream + TOOL_SEPARATOR + tool;
  if (PORTABLE.form.test(name)) return name;
  const stem = name.replace(/[^A-Za-z0-9_-]/g, '_').slice(0, PORTABLE.chars - DIGEST_CHARS - 1);
  return `${stem}_${sha256(tool).slice(0, DIGEST_CHARS)}`;
}

export const mayBeRespelled = (tool: string): boolean => /_[0-9a-f]{8}$/.test(tool);

export function splitName(name: string): { upstream: string; tool: string } | undefined {
  const at = name.indexOf(TOOL_SEPARATOR);
  return at < 0 ? undefined : { upstream: name.slice(0, at), tool: name.slice(at + TOOL_SEPARATOR.length) };
}
