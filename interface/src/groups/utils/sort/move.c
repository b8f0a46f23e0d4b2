  // The tile is sorted by its digit in shared memory first, so that it leaves in runs.
  SHARED(u32, words, ITEMS * THREADS);
  SHARED(u32, counters, 8 * THREADS + THREADS / 4);
  SHARED(u32, sums, SCAN_PLACES);
  SHARED(u32, bases, THREADS);
#define ADD(a, b) a += b;
#define COUNTER(index) counters[(index) + (index) / 32]

  // A word is a digit and the slot that it came from. Slots past the end stay last.
#pragma unroll
  for (u32 k = 0; k < ITEMS; k++) words[SLOT(k)] = (SLOT(k) < count ? DIGIT(held[k]) : 255U) << 16 | SLOT(k);

  const u32 run_start = offsets[own_count], run = offsets[own_count + 1] - run_start;
  BLOCK_SCAN(u32, ADD, sums, run, run_slot, all_runs)
  bases[THREAD] = run_start - run_slot;

  // Each half of the digit takes a round. A thread counts ITEMS words in a row, in 16 counters of
  // its own: that of value v is the low half of a u32 for v < 8, and the high half for v + 8.
  u32 places[ITEMS];
#define OWN_COUNTER(word) COUNTER(((word) >> nibble & 7) * THREADS + THREAD)
#define HALF(word) (((word) >> nibble & 8) * 2)
#pragma unroll
  for (u32 nibble = 16; nibble < 24; nibble += 4) {
    for (u32 v = 0; v < 8; v++) COUNTER(v * THREADS + THREAD) = 0;
#pragma unroll
    for (u32 k = 0; k < ITEMS; k++) {
      const u32 word = words[THREAD * ITEMS + k], seen = OWN_COUNTER(word);
      OWN_COUNTER(word) = seen + (1U << HALF(word));
      places[k] = word | (seen >> HALF(word)) << 24;
    }
    BARRIER;
    u32 sum = 0;
    for (u32 v = 0; v < 8; v++) sum += COUNTER(8 * THREAD + v);
    BLOCK_SCAN(u32, ADD, sums, sum, before, total)
    before += total << 16;
    for (u32 v = 0; v < 8; v++) {
      const u32 seen = COUNTER(8 * THREAD + v);
      COUNTER(8 * THREAD + v) = before;
      before += seen;
    }
    BARRIER;
#pragma unroll
    for (u32 k = 0; k < ITEMS; k++) {
      const u32 word = places[k] & 0xffffff;
      const u32 place = (OWN_COUNTER(word) >> HALF(word) & 0xffff) + (places[k] >> 24);
      if (nibble == 16) words[place] = word;
      else words[word & 0xffff] = place;
    }
    BARRIER;
  }
#pragma unroll
  for (u32 k = 0; k < ITEMS; k++) places[k] = words[SLOT(k)];

  // Keys and indexes go to their places 32 bits at a time.
#define SEND(value) \
  BARRIER; \
  for (u32 k = 0; k < ITEMS; k++) words[places[k]] = value; \
  BARRIER;
#if BITS == 64
  SEND((u32)(held[k] >> 32))
#pragma unroll
  for (u32 k = 0; k < ITEMS; k++) held[k] = (u64)words[SLOT(k)] << 32 | (u32)held[k];
#endif
  SEND((u32)held[k])
  u32 targets[ITEMS], moved[ITEMS];
#pragma unroll
  for (u32 k = 0; k < ITEMS; k++) {
    const WORD key = (held[k] ^ (u32)held[k]) | words[SLOT(k)];
    targets[k] = bases[DIGIT(key)] + SLOT(k);
    if (SLOT(k) < count) sorted_keys[targets[k]] = (NUMBER)key;
  }
#pragma unroll
  for (u32 k = 0; k < ITEMS; k++) {
    moved[k] = shift > 0 && SLOT(k) < count ? indexes[first + SLOT(k)] : (u32)first + SLOT(k);
  }
  SEND(moved[k])
#pragma unroll
  for (u32 k = 0; k < ITEMS; k++) {
    if (SLOT(k) < count) sorted_indexes[targets[k]] = words[SLOT(k)];
  }
