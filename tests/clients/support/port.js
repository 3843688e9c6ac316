/** The mock model's. Each session has a network of its own, so one number does for all. */
export const PORT = 8471;
