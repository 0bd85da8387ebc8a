long scale(long value) { return 10 * value; }
