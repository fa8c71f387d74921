// What libraries that cannot be installed keep, under the names that their sources have. A test copies this library to
// the file name of each. Every function keeps `count` objects for ever.
#include <level_zero/ze_api.h>

#include <sycl/ext/oneapi/backend/level_zero.hpp>
#include <sycl/sycl.hpp>

namespace {

template <class T>
void keep(T object) {
  static auto* const kept = new std::vector<T>;
  kept->push_back(std::move(object));
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the libraries' own names
namespace dnnl::impl::gpu::engine_t {
[[gnu::noinline]] void get_service_stream() { keep(sycl::queue()); }
}  // namespace dnnl::impl::gpu::engine_t

namespace stream_executor::sycl::SyclStreamPool {
[[gnu::noinline]] void GetOrCreateStream() { keep(::sycl::queue()); }
}  // namespace stream_executor::sycl::SyclStreamPool

namespace c10::xpu::XPUCachingAllocator {
[[gnu::noinline]] void insert_events(sycl::queue& queue) { keep(queue.ext_oneapi_submit_barrier()); }
}  // namespace c10::xpu::XPUCachingAllocator
// NOLINTEND(readability-identifier-naming)

extern "C" {

void matmul(int count) {
  for (int i = 0; i < count; ++i) dnnl::impl::gpu::engine_t::get_service_stream();
}

void make_streams(int count) {
  for (int i = 0; i < count; ++i) stream_executor::sycl::SyclStreamPool::GetOrCreateStream();
}

void free_tensors(int count) {
  sycl::queue queue;
  for (int i = 0; i < count; ++i) c10::xpu::XPUCachingAllocator::insert_events(queue);
  queue.wait();
}

void record_events(int count) {
  sycl::queue queue;
  for (int i = 0; i < count; ++i) keep(queue.ext_oneapi_submit_barrier());
  queue.wait();
}

// Triton builds a module and its kernel in Level Zero, and hands both to SYCL.
void load_binary(int count) {
  constexpr auto kBackend = sycl::backend::ext_oneapi_level_zero;
  constexpr auto kTransfer = sycl::ext::oneapi::level_zero::ownership::transfer;
  const sycl::queue queue;
  const sycl::context context = queue.get_context();
  const std::uint8_t code[] = "code";
  const ze_module_desc_t module_desc{
      ZE_STRUCTURE_TYPE_MODULE_DESC, nullptr, ZE_MODULE_FORMAT_IL_SPIRV, sizeof code, code, "", nullptr};
  const ze_kernel_desc_t kernel_desc{ZE_STRUCTURE_TYPE_KERNEL_DESC, nullptr, 0, "add"};
  for (int i = 0; i < count; ++i) {
    ze_module_handle_t module = nullptr;
    ze_kernel_handle_t kernel = nullptr;
    zeModuleCreate(sycl::get_native<kBackend>(context), sycl::get_native<kBackend>(queue.get_device()), &module_desc,
                   &module, nullptr);
    zeKernelCreate(module, &kernel_desc, &kernel);
    const auto bundle =
        sycl::make_kernel_bundle<kBackend, sycl::bundle_state::executable>({module, kTransfer}, context);
    keep(sycl::make_kernel<kBackend>({bundle, kernel, kTransfer}, context));
  }
}

}  // extern "C"
