/** The bindings, secrets and variables of the Worker. The secrets are optional so that their absence can be reported. */
export interface Env {
  REGISTRY: DurableObjectNamespace;
  AUTHORITY: DurableObjectNamespace;
  AGENT: DurableObjectNamespace;
  FILES: DurableObjectNamespace;
  SESSION: DurableObjectNamespace;
  INBOX: DurableObjectNamespace;
  DIRECTORY: DurableObjectNamespace;
  LEDGER: DurableObjectNamespace;
  LOGIN: DurableObjectNamespace;

  ADMIN_KEY?: string;
  SIGNING_SECRET?: string;
  SIGNING_SECRET_PREVIOUS?: string;

  /** Requests a second for each agent. */
  AGENT_RATE_LIMIT?: string | number;
  AUDIT_DAYS?: string | number;
  /** What the plan lets one object store. */
  OBJECT_GB?: string | number;
  /** Where every object runs and stores its data. It cannot change once there is a workspace. */
  JURISDICTION?: string;
  /** Comma-separated hostnames of the web pages, other than the Worker's own, that may call `/mcp`. */
  MCP_ALLOWED_ORIGINS?: string;
  /** "true" lets an upstream be on loopback. Only the local server sets it. */
  ALLOW_LOOPBACK_UPSTREAMS?: string;
}
