// BLOCK_SCAN declares `before`, the sum of `own` over the earlier threads of the block, and `total`,
// that over all. ADD(a, b) adds b to a. Every thread must reach it.
// `sums` is shared, and has 17 places for each 16 threads: theirs, and their total.
#define SCAN_PLACES (THREADS / 16 * 17)
#define BLOCK_SCAN(type, ADD, sums, own, before, total) \
  sums[THREAD + THREAD / 16] = own; \
  BARRIER; \
  if (THREAD < THREADS / 16) { \
    type running = 0; \
    for (u32 i = 0; i < 16; i++) { \
      const type term = sums[17 * THREAD + i]; \
      sums[17 * THREAD + i] = running; \
      ADD(running, term) \
    } \
    sums[17 * THREAD + 16] = running; \
  } \
  BARRIER; \
  type before = sums[THREAD + THREAD / 16], total = 0; \
  for (u32 i = 0; i < THREADS / 16; i++) { \
    if (i == THREAD / 16) { ADD(before, total) } \
    ADD(total, sums[17 * i + 16]) \
  } \
  BARRIER;
