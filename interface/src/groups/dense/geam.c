  // A tile has 2^shift rows. An operand that lies by rows is turned in shared memory, so that all
  // loads and stores run along memory.
#define EACH (TILE_ENTRIES / THREADS)
#define PADDED(entry) ((entry) + (entry) / 32)
#define ADD_TERM(matrix, factor) { \
  const bool turns = matrix##_down != 1; \
  Number terms[EACH]; \
  for (u32 k = 0; k < EACH; k++) { \
    const u32 entry = k * THREADS + THREAD; \
    const u32 i = turns ? entry >> wide : entry & (height - 1), j = turns ? entry & (width - 1) : entry >> shift; \
    terms[k] = zero; \
    if (!IS_ZERO(factor) && top + i < rows && edge + j < columns) terms[k] = AT(matrix, top + i, edge + j); \
    if (turns) turned[PADDED((j << shift) + i)] = terms[k]; \
  } \
  BARRIER; \
  for (u32 k = 0; k < EACH; k++) { \
    if (turns) terms[k] = turned[PADDED(k * THREADS + THREAD)]; \
    CONJUGATE(matrix, terms[k]) \
    ADD_SCALED(sums[k], factor, terms[k]) \
  } \
  BARRIER; \
}
  SHARED(Number, turned, PADDED(TILE_ENTRIES));
  const u32 wide = TILE_SHIFT - shift, height = 1U << shift, width = 1U << wide;
  const u64 down = (rows + height - 1) >> shift;
  for (u64 tile = BLOCK; tile < tile_count; tile += BLOCKS) {
    const u64 top = tile % down * height, edge = tile / down * width;
    Number sums[EACH];
    for (u32 k = 0; k < EACH; k++) sums[k] = zero;
    ADD_TERM(a, alpha)
    ADD_TERM(b, beta)
    for (u32 k = 0; k < EACH; k++) {
      const u32 entry = k * THREADS + THREAD;
      const u64 i = top + (entry & (height - 1)), j = edge + (entry >> shift);
      if (i < rows && j < columns) AT(c, i, j) = sums[k];
    }
  }
