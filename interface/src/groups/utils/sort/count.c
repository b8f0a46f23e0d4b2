  SHARED(u32, found, THREADS);
  found[THREAD] = 0;
  BARRIER;
#pragma unroll
  for (u32 k = 0; k < ITEMS; k++) {
    if (SLOT(k) < count) INCREMENT(found + DIGIT(held[k]));
  }
  BARRIER;
  counts[own_count] = found[THREAD];
