// SYCL behind a C interface, which shim.rs declares. It holds no device code, so any C++17 compiler
// builds it. A function gives null, or the message of its failure.

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <iterator>
#include <mutex>
#include <sstream>
#include <string>
#include <vector>

#define CL_TARGET_OPENCL_VERSION 300
#include <sycl/backend/opencl.hpp>
#include <sycl/sycl.hpp>

#define EXPORT extern "C" __attribute__((visibility("default")))

namespace experimental = sycl::ext::oneapi::experimental;
namespace info = sycl::info::device;
using Failure = const char*;

struct Queues {
  sycl::queue kernels, transfers;
};

struct Description {
  char name[256];
  uint64_t threads, local_bytes, allocation_bytes, memory_bytes;
  uint32_t compute_units;
  bool has_f64;
  sycl::queue* queue;
  // Null unless the backend is OpenCL. The caller releases the context.
  cl_context opencl_context;
  cl_device_id opencl_device;
};

struct Kernel {
  sycl::kernel kernel;
  // An OpenCL kernel's arguments are state of its own.
  std::mutex launching;
};

// A number of `len` bytes or, if that is 0, a pointer.
struct Argument {
  unsigned char bytes[8];
  size_t len;
};

namespace {

template <class Work> Failure attempt(Work work) noexcept {
  thread_local std::string message;
  try {
    work();
    return nullptr;
  } catch (const std::exception& error) {
    message = error.what();
  } catch (...) {
    message = "an unknown exception";
  }
  return message.c_str();
}

void rethrow(sycl::exception_list errors) {
  for (const std::exception_ptr& error : errors) std::rethrow_exception(error);
}

bool is_opencl(const sycl::device& device) { return device.get_backend() == sycl::backend::opencl; }

// The devices that have USM. GPUs come first, and of those the ones that compile through OpenCL.
std::vector<sycl::device> devices() {
  std::vector<sycl::device> found;
  for (const sycl::device& device : sycl::device::get_devices()) {
    if (device.has(sycl::aspect::usm_device_allocations)) found.push_back(device);
  }
  std::stable_sort(found.begin(), found.end(), [](const auto& a, const auto& b) {
    return std::pair(a.is_gpu(), is_opencl(a)) > std::pair(b.is_gpu(), is_opencl(b));
  });
  return found;
}

template <class T> void pass(sycl::handler& handler, int index, const Argument& argument) {
  T value;
  std::memcpy(&value, argument.bytes, sizeof value);
  handler.set_arg(index, value);
}

}  // namespace

EXPORT Failure relama_count(size_t* count, size_t* gpus) {
  return attempt([&] {
    const auto all = devices();
    *count = all.size();
    *gpus = std::count_if(all.begin(), all.end(), [](const auto& device) { return device.is_gpu(); });
  });
}

EXPORT Failure relama_open(size_t index, Queues** queues, Description* out) {
  return attempt([&] {
    const sycl::device device = devices().at(index);
    const sycl::context context(device, rethrow);
    const auto queue = [&] { return sycl::queue(context, device, rethrow, sycl::property::queue::in_order()); };
    std::snprintf(out->name, sizeof out->name, "%s", device.get_info<info::name>().c_str());
    out->threads = device.get_info<info::max_work_group_size>();
    out->local_bytes = device.get_info<info::local_mem_size>();
    out->allocation_bytes = device.get_info<info::max_mem_alloc_size>();
    out->memory_bytes = device.get_info<info::global_mem_size>();
    out->compute_units = device.get_info<info::max_compute_units>();
    out->has_f64 = device.has(sycl::aspect::fp64);
    if (is_opencl(device)) {
      out->opencl_device = sycl::get_native<sycl::backend::opencl>(device);
      out->opencl_context = sycl::get_native<sycl::backend::opencl>(context);
    }
    *queues = new Queues{queue(), queue()};
    out->queue = &(*queues)->kernels;
  });
}

EXPORT Failure relama_close(Queues* queues) {
  return attempt([&] { delete queues; });
}

EXPORT Failure relama_synchronize(Queues* queues) {
  return attempt([&] {
    queues->kernels.wait_and_throw();
    queues->transfers.wait_and_throw();
  });
}

// The pointer is null if memory is short.
EXPORT Failure relama_allocate(Queues* queues, size_t bytes, size_t alignment, void** pointer) {
  return attempt([&] {
    *pointer = sycl::aligned_alloc_device(alignment, bytes, queues->kernels);
    if (*pointer) queues->kernels.memset(*pointer, 0, bytes);
  });
}

EXPORT Failure relama_free(Queues* queues, void* pointer) {
  return attempt([&] {
    queues->kernels.wait();
    sycl::free(pointer, queues->kernels);
  });
}

EXPORT Failure relama_is_usm(Queues* queues, const void* pointer, bool* is_usm) {
  return attempt([&] {
    *is_usm = sycl::get_pointer_type(pointer, queues->kernels.get_context()) != sycl::usm::alloc::unknown;
  });
}

EXPORT Failure relama_copy(Queues* queues, void* to, const void* from, size_t bytes) {
  return attempt([&] { queues->kernels.memcpy(to, from, bytes).wait_and_throw(); });
}

EXPORT Failure relama_start_copy(Queues* queues, void* to, const void* from, size_t bytes, sycl::event** end) {
  return attempt([&] {
    *end = new sycl::event(queues->transfers.memcpy(to, from, bytes, queues->kernels.ext_oneapi_submit_barrier()));
  });
}

EXPORT Failure relama_record(Queues* queues, sycl::event** event) {
  return attempt([&] { *event = new sycl::event(queues->kernels.ext_oneapi_submit_barrier()); });
}

EXPORT Failure relama_is_done(sycl::event* event, bool* is_done) {
  return attempt([&] {
    *is_done = event->get_info<sycl::info::event::command_execution_status>() ==
               sycl::info::event_command_status::complete;
  });
}

// Threads may share an event, so each waits on a copy.
EXPORT Failure relama_wait(sycl::event* event) {
  return attempt([&] { sycl::event(*event).wait_and_throw(); });
}

EXPORT Failure relama_order_after(Queues* queues, sycl::event* event) {
  return attempt([&] { queues->kernels.ext_oneapi_submit_barrier({*event}); });
}

EXPORT Failure relama_drop_event(sycl::event* event) {
  return attempt([&] { delete event; });
}

// `native` and its program must outlive the result.
EXPORT Failure relama_adopt_kernel(Queues* queues, cl_kernel native, Kernel** kernel) {
  return attempt([&] {
    *kernel = new Kernel{sycl::make_kernel<sycl::backend::opencl>(native, queues->kernels.get_context()), {}};
  });
}

EXPORT Failure relama_compile_kernel(Queues* queues, const char* source, const char* name, const char* options,
                                     Kernel** kernel) {
  return attempt([&] {
    auto text = experimental::create_kernel_bundle_from_source(queues->kernels.get_context(),
                                                               experimental::source_language::sycl, source);
    std::istringstream line(options);
    const std::vector<std::string> words{std::istream_iterator<std::string>(line), {}};
    auto built = experimental::build(text, experimental::properties{experimental::build_options{words}});
    *kernel = new Kernel{built.ext_oneapi_get_kernel(name), {}};
  });
}

EXPORT Failure relama_launch(Queues* queues, Kernel* kernel, size_t blocks, size_t threads,
                             const Argument* arguments, size_t count) {
  return attempt([&] {
    const std::lock_guard lock(kernel->launching);
    queues->kernels.submit([&](sycl::handler& handler) {
      for (size_t i = 0; i < count; i++) {
        switch (arguments[i].len) {
          case 0: pass<void*>(handler, i, arguments[i]); break;
          case 2: pass<uint16_t>(handler, i, arguments[i]); break;
          case 4: pass<uint32_t>(handler, i, arguments[i]); break;
          case 8: pass<uint64_t>(handler, i, arguments[i]); break;
          default: throw std::invalid_argument("a number must have 2, 4 or 8 bytes");
        }
      }
      handler.parallel_for(sycl::nd_range<1>(blocks * threads, threads), kernel->kernel);
    });
  });
}

EXPORT Failure relama_drop_kernel(Queues* queues, Kernel* kernel) {
  return attempt([&] {
    queues->kernels.wait();
    delete kernel;
  });
}
