  for (u64 k = (u64)BLOCK * THREADS + THREAD; k < len; k += (u64)BLOCKS * THREADS) {
    const u64 site = is_listed ? (u64)sites[k] : to_first + k * to_step;
    GLOBAL const NUMBER* from = x + (from_first + k * from_step) * COMPONENTS;
    GLOBAL NUMBER* to = y + site / ROW * (ROW * COMPONENTS) + site % ROW;
#pragma unroll 8
    for (u32 c = 0; c < COMPONENTS; c++) COMBINE(to[c * ROW], from[c])
  }
