// An agent's card. It is made from the address alone, so it tells a stranger nothing, not even that the agent exists.
import type { Address } from './address.ts';

const MODES = ['text/plain', 'application/json'];
const ANY_AGENT = 'An agent that is reached through Leasehold. Sending to it takes a grant.';
const CREDENTIAL = 'An agent key or a turn token of the sender.';

const inBothVersions = ({ agent, url }: Address, description: string): object => ({
  name: agent,
  description,
  version: '1.0.0',
  supportedInterfaces: ['1.0', '0.3'].map((protocolVersion) => ({
    url,
    protocolBinding: 'JSONRPC',
    protocolVersion,
  })),
  defaultInputModes: MODES,
  defaultOutputModes: MODES,
  skills: [{ id: 'message', name: `Message ${agent}`, description, tags: ['message'] }],
});

export const cardOf = (address: Address, description = ANY_AGENT): object => ({
  ...inBothVersions(address, description),
  capabilities: { streaming: true, pushNotifications: false, extendedAgentCard: true },
  securitySchemes: { bearer: { httpAuthSecurityScheme: { scheme: 'Bearer', description: CREDENTIAL } } },
  securityRequirements: [{ schemes: { bearer: { list: [] } } }],
});

/** It keeps `supportedInterfaces`, for a 1.0 client that fetches cards without naming its version. */
export const legacyCardOf = (address: Address): object => ({
  ...inBothVersions(address, ANY_AGENT),
  url: address.url,
  protocolVersion: '0.3.0',
  preferredTransport: 'JSONRPC',
  capabilities: { streaming: true, pushNotifications: false },
  supportsAuthenticatedExtendedCard: true,
  securitySchemes: { bearer: { type: 'http', scheme: 'bearer', description: CREDENTIAL } },
  security: [{ bearer: [] }],
});
