import { config } from 'zod';

// Zod probes for `eval` as each schema is built, and the content security policy would report the probe.
config({ jitless: true });
