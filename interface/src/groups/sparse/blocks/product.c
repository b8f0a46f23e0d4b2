  // A team of threads takes a group, and shares out its columns. A group has its first row, value
  // and block, and its number of blocks.
  SHARED(REAL, partials, PARTS * SIZE * THREADS);
  const u32 member = THREAD % TEAM;
  for (u64 tile = FIRST_TILE; tile < tile_count; tile += TILE_STEP) {
    const uint4 group = groups[tile * (THREADS / TEAM) + THREAD / TEAM];
    const u32 len = group.w * SIZE;
    REAL sums[PARTS * SIZE];
    for (u32 i = 0; i < PARTS * SIZE; i++) sums[i] = 0;
#pragma unroll 2
    for (u32 k = member; k < len; k += TEAM) {
      const u64 column = columns[group.z + k / SIZE] + k % SIZE;
#pragma unroll
      for (u32 i = 0; i < SIZE; i++) {
        REAL re = sums[PARTS * i], im = sums[PARTS * i + PARTS - 1];
        ADD_TERM(values + PARTS * (u64)(group.y + i * len + k), x + PARTS * column)
        sums[PARTS * i + PARTS - 1] = im;
        sums[PARTS * i] = re;
      }
    }
    for (u32 i = 0; i < PARTS * SIZE; i++) partials[i * THREADS + THREAD] = sums[i];
    BARRIER;
    if (member < SIZE && len > 0) {
      const u64 row = group.x + member;
      REAL re = 0, im = 0;
      for (u32 other = THREAD - member; other < THREAD - member + TEAM; other++) {
        re += partials[PARTS * member * THREADS + other];
        if (PARTS == 2) im += partials[(PARTS * member + PARTS - 1) * THREADS + other];
      }
      FINISH_ROW
    }
    BARRIER;
  }
