export const fileOperations = {};
