// Only the multiply-adds that a kernel asks for are fused, as on the host.
#pragma OPENCL FP_CONTRACT OFF
#ifdef WITHOUT_F64
#define double this_device_has_no_f64
#else
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
#define __restrict__ restrict
