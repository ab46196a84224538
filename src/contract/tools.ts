export const toolOperations = {};
