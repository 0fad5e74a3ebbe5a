/** Any operation of a device that allocates may throw it. */
export class OutOfMemory extends Error {}
