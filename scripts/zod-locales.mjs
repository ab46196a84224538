// Stands in the Worker's bundle for zod's translations, which nothing uses and every start would load.
export {};
