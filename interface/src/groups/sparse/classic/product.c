  // A thread takes a row: in JDS, the i-th longest.
  const u64 rows = sizes[0], width = sizes[1];
  for (u64 tile = FIRST_TILE; tile < tile_count; tile += TILE_STEP) {
    const u64 i = tile * THREADS + THREAD;
    if (i >= rows) continue;
    u64 row = i;
    REAL re = 0, im = 0;
#define ADD_ENTRY(place, column) ADD_TERM(values + PARTS * (place), x + PARTS * (u64)(column))
#if defined(COO)
    u64 entry = 0;
    for (u64 end = width; entry < end;) {
      const u64 middle = (entry + end) / 2;
      if (table[middle] < i) entry = middle + 1; else end = middle;
    }
    for (; entry < width && table[entry] == i; entry++) ADD_ENTRY(entry, indexes[entry])
#elif defined(ELL)
    for (u64 k = 0; k < table[i]; k++) ADD_ENTRY(k * rows + i, indexes[k * rows + i])
#elif defined(JDS)
    row = table[i];
    for (u64 k = 0; k < table[rows + i]; k++) {
      const u64 place = table[2 * rows + k] + i;
      ADD_ENTRY(place, indexes[place])
    }
#elif defined(DIA)
#pragma unroll 4
    for (u32 k = 0; k < (u32)width; k++) {
      // Only the load of x waits for the bit. A value that is no entry is zero.
      const u32 place = k * (u32)rows + (u32)i, column = table[k] + (u32)i;
      const bool is_entry = indexes[place / 32] >> (place % 32) & 1;
      REAL b[PARTS];
      for (u32 part = 0; part < PARTS; part++) b[part] = is_entry ? x[PARTS * (u64)column + part] : 0;
      ADD_TERM(values + PARTS * (u64)place, b)
    }
#else
    for (u64 k = 0; k < width; k++) ADD_ENTRY(k * rows + i, k)
#endif
    FINISH_ROW
  }
