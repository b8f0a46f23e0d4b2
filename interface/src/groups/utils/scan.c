  // A block loads its tile in memory order, and each thread then takes ITEMS elements in a row.
  SHARED(NUMBER, tile, PARTS * ITEMS * THREADS);
  SHARED(NUMBER, sums, SCAN_PLACES);
  const u64 first = (u64)BLOCK * (PARTS * ITEMS * THREADS);
#pragma unroll
  for (u32 k = 0; k < PARTS * ITEMS; k++) {
    const u32 slot = k * THREADS + THREAD;
    tile[slot] = first + slot < PARTS * x_len ? x[first + slot] : (NUMBER)0;
  }
  BARRIER;

  for (u32 part = 0; part < PARTS; part++) {
    const u32 own = THREAD * ITEMS * PARTS + part;
    NUMBER sum = 0;
    for (u32 k = 0; k < ITEMS; k++) COMBINE(sum, tile[own + k * PARTS])
    BLOCK_SCAN(NUMBER, COMBINE, sums, sum, before, total)
    if (only_totals) {
      if (THREAD == 0) y[PARTS * (u64)BLOCK + part] = total;
    } else {
      const NUMBER start = BLOCK > 0 ? starts[PARTS * (u64)BLOCK + part] : (NUMBER)0;
      for (u32 k = 0; k < ITEMS; k++) {
        NUMBER result = before;
        COMBINE(before, tile[own + k * PARTS])
        if (inclusive) result = before;
        COMBINE(result, start)
        tile[own + k * PARTS] = result;
      }
    }
  }
  BARRIER;

#pragma unroll
  for (u32 k = 0; k < PARTS * ITEMS; k++) {
    const u32 slot = k * THREADS + THREAD;
    if (!only_totals && first + slot < PARTS * y_len) y[first + slot] = tile[slot];
  }
