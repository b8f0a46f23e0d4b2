  // A thread takes a row. A slice's word is its first diagonal, and above that its width and rows.
  const u32 lane = THREAD % SLICE_ROWS;
  GLOBAL const u64* own = slices + THREAD / SLICE_ROWS;
  u64 next = FIRST_TILE < tile_count ? own[(u64)FIRST_TILE * (THREADS / SLICE_ROWS)] : 0;
  for (u64 tile = FIRST_TILE; tile < tile_count; tile += TILE_STEP) {
    // The next tile's word is on its way while this tile is computed.
    const u64 slice = next, row = tile * THREADS + THREAD;
    if (tile + TILE_STEP < tile_count) next = own[(tile + TILE_STEP) * (THREADS / SLICE_ROWS)];
    const u32 width = (u32)(slice >> 32) & 0xffff, rows = (u32)(slice >> 48) & 0xff;
    GLOBAL const uint4* pattern = diagonals + (u32)slice;
    REAL re = 0, im = 0;

    for (u32 first = 0; first < width; first += 8 / PARTS) {
      // All the loads of a round start before any is needed.
      REAL a[8], b[8];
#pragma unroll
      for (u32 k = 0; k < 8 / PARTS; k++) {
        // The offset, the mask, the base and the stride.
        const uint4 diagonal = pattern[first + k < width ? first + k : first];
        const bool is_present = first + k < width && (diagonal.y >> lane & 1);
        const u64 entry = diagonal.z + diagonal.w * (u32)row, column = diagonal.x + (u32)row;
#pragma unroll
        for (u32 part = 0; part < PARTS; part++) {
          a[PARTS * k + part] = is_present ? values[PARTS * entry + part] : 0;
          b[PARTS * k + part] = is_present ? x[PARTS * column + part] : 0;
        }
      }
#pragma unroll
      for (u32 k = 0; k < 8; k += PARTS) ADD_TERM(a + k, b + k)
    }
    if (lane < rows) FINISH_ROW
  }
