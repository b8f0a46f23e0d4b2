#include <sycl/sycl.hpp>

// Only the multiply-adds that a kernel asks for are fused, as on the host.
#pragma clang fp contract(off)

// A kernel's parameters are wrapped by the compiler, which does not expect a qualifier.
#define __restrict__
#define WORK_ITEM sycl::ext::oneapi::this_work_item::get_nd_item<1>()

struct alignas(16) uint4 {
  unsigned x, y, z, w;
};

// Each function that a kernel calls must be here: the C library's would compute in double.
#define fma sycl::fma
#define fabs sycl::fabs
#define fmin sycl::fmin
#define fmax sycl::fmax
#define sqrt sycl::sqrt
#define floor sycl::floor
#define ceil sycl::ceil
#define exp sycl::exp
#define log sycl::log
#define sin sycl::sin
#define cos sycl::cos
#define tan sycl::tan
#define asin sycl::asin
#define acos sycl::acos
#define atan sycl::atan
#define sinh sycl::sinh
#define cosh sycl::cosh
#define tanh sycl::tanh
#define pow sycl::pow
#define atan2 sycl::atan2
#define copysign sycl::copysign
