// Only the multiply-adds that a kernel asks for are fused, as on the host.
#pragma OPENCL FP_CONTRACT OFF
#ifdef WITHOUT_F64
#define double this_device_has_no_f64
#else
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
#define __restrict__ restrict

// OpenCL has no loads and stores that stay out of the caches.
#if defined(FOR_NVIDIA)
#define ONCE(type, suffix, in, out) \
  static inline __attribute__((overloadable)) type read_once(__global const type* pointer) { \
    type value; \
    asm("ld.global.cs." suffix " %0, [%1];" : out(value) : "l"(pointer)); \
    return value; \
  } \
  static inline __attribute__((overloadable)) void write_once(__global type* pointer, type value) { \
    asm volatile("st.global.cs." suffix " [%0], %1;" : : "l"(pointer), in(value)); \
  }
ONCE(float, "f32", "f", "=f")
#ifndef WITHOUT_F64
ONCE(double, "f64", "d", "=d")
#endif
ONCE(short, "s16", "h", "=h")
ONCE(int, "s32", "r", "=r")
ONCE(unsigned int, "u32", "r", "=r")
ONCE(long, "s64", "l", "=l")
ONCE(unsigned long, "u64", "l", "=l")
#else
#define read_once(pointer) (*(pointer))
#define write_once(pointer, value) (*(pointer) = (value))
#endif

// OpenCL 1.2 has no fence for the whole device. NVIDIA's volatile accesses need none.
#if defined(FOR_NVIDIA)
#define DEVICE_FENCE
#elif __OPENCL_C_VERSION__ == 200 || defined(__opencl_c_atomic_scope_device)
#define DEVICE_FENCE atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_acq_rel, memory_scope_device)
#else
#define DEVICE_FENCE mem_fence(CLK_GLOBAL_MEM_FENCE)
#endif
