  // A thread takes two rows of a slice, since loading a pattern costs as much as loading its x does.
  // A slice's word is its first diagonal, and above that its width and rows.
#define TEAM (SLICE_ROWS / 2)
  const u32 lane = THREAD % TEAM;
  GLOBAL const u64* own = slices + THREAD / TEAM;
  u64 next = FIRST_TILE < tile_count ? own[(u64)FIRST_TILE * (THREADS / TEAM)] : 0;
  for (u64 tile = FIRST_TILE; tile < tile_count; tile += TILE_STEP) {
    // The next tile's word is on its way while this tile is computed.
    const u64 slice = next;
    if (tile + TILE_STEP < tile_count) next = own[(tile + TILE_STEP) * (THREADS / TEAM)];
    const u32 first_row = ((u32)tile * (THREADS / TEAM) + THREAD / TEAM) * SLICE_ROWS + lane;
    const u32 width = (u32)(slice >> 32) & 0xffff, rows = (u32)(slice >> 48) & 0xff;
    GLOBAL const uint4* pattern = diagonals + (u32)slice;
    REAL res[2] = {0, 0}, ims[2] = {0, 0};

    for (u32 first = 0; first < width; first += ROUND) {
#pragma unroll
      for (u32 k = 0; k < ROUND; k++) {
        // The offset, the mask, the base and the stride.
        const uint4 diagonal = pattern[first + k];
        const u32 mask = first + k < width ? diagonal.y >> lane : 0;
        GLOBAL const REAL* entry = values + PARTS * (u64)(diagonal.z + diagonal.w * first_row);
        GLOBAL const REAL* column = x + PARTS * ((i64)first_row + (i32)diagonal.x);
#pragma unroll
        for (u32 j = 0; j < 2; j++) {
          const bool is_present = mask >> (j * TEAM) & 1;
          REAL a[PARTS], b[PARTS], re = res[j], im = ims[j];
          for (u32 part = 0; part < PARTS; part++) {
            a[part] = is_present ? entry[PARTS * j * TEAM * diagonal.w + part] : 0;
            b[part] = is_present ? column[PARTS * j * TEAM + part] : 0;
          }
          ADD_TERM(a, b)
          res[j] = re;
          ims[j] = im;
        }
      }
    }
#pragma unroll
    for (u32 j = 0; j < 2; j++) {
      const u64 row = first_row + j * TEAM;
      const REAL re = res[j], im = ims[j];
      if (lane + j * TEAM < rows) FINISH_ROW
    }
  }
