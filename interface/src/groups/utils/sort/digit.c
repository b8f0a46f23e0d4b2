// DIGIT is the byte at `shift` of a key's rank. Keys arrive as their bits.
#if BITS == 64
#define WORD u64
#else
#define WORD u32
#endif
#define SIGN ((WORD)1 << (BITS - 1))
#define SIZE(key) ((key) & (SIGN - 1))
#if INFINITE_BITS
#define RANK(key) \
  (SIZE(key) > (WORD)INFINITE_BITS ? ~(WORD)0 : ((key) ^ (WORD)flip) & SIGN ? SIGN - SIZE(key) : SIGN + SIZE(key))
#else
#define RANK(key) ((key) ^ (WORD)flip)
#endif
#define DIGIT(key) ((u32)(RANK(key) >> (u32)shift) & 255U)

  const u64 first = (u64)BLOCK * (ITEMS * THREADS);
  const u32 count = len - first < ITEMS * THREADS ? (u32)(len - first) : ITEMS * THREADS;
#define SLOT(k) ((k) * THREADS + THREAD)
  WORD held[ITEMS];
#pragma unroll
  for (u32 k = 0; k < ITEMS; k++) held[k] = SLOT(k) < count ? (WORD)keys[first + SLOT(k)] : 0;

  // Thread d also looks after digit d. Counts go by digit and then by tile.
  const u64 own_count = (u64)THREAD * BLOCKS + BLOCK;
