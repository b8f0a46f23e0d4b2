// Only the multiply-adds that a kernel asks for are fused, as on the host.
#pragma OPENCL FP_CONTRACT OFF
#ifdef WITHOUT_F64
#define double this_device_has_no_f64
#else
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
#define __restrict__ restrict

// OpenCL 1.2 has no fence for the whole device, and NVIDIA's mem_fence covers one work-group.
#if defined(FOR_NVIDIA)
#define DEVICE_FENCE asm volatile("membar.gl;" ::: "memory")
#elif __OPENCL_C_VERSION__ == 200 || defined(__opencl_c_atomic_scope_device)
#define DEVICE_FENCE atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_acq_rel, memory_scope_device)
#else
#define DEVICE_FENCE mem_fence(CLK_GLOBAL_MEM_FENCE)
#endif
