// Ordinary SYCL programs. Nothing in them knows of zeleak.
#include <level_zero/ze_api.h>

#include <memory>
#include <string_view>
#include <sycl/ext/oneapi/backend/level_zero.hpp>
#include <sycl/sycl.hpp>

void fill_global_cache();

namespace {

constexpr auto kLevelZero = sycl::backend::ext_oneapi_level_zero;
constexpr std::size_t kLarge = std::size_t{64} << 20;

void scale(sycl::queue& queue, int* data) {
  queue.parallel_for<class Scale>(sycl::range<1>(16), [=](sycl::id<1> i) { data[i] *= 2; }).wait();
}

void usm() {
  sycl::queue queue;
  for (const auto kind : {sycl::usm::alloc::device, sycl::usm::alloc::host, sycl::usm::alloc::shared}) {
    int* data = sycl::malloc<int>(1024, queue, kind);
    queue.memset(data, 0, 1024).wait();
    scale(queue, data);
    sycl::free(data, queue);
  }
}

void buffers() {
  sycl::queue queue;
  std::array<int, 16> numbers{};
  sycl::buffer buffer(numbers.data(), sycl::range<1>(numbers.size()));
  queue.submit([&](sycl::handler& handler) {
    const sycl::accessor data(buffer, handler, sycl::read_write);
    handler.parallel_for<class Count>(sycl::range<1>(16), [=](sycl::id<1> i) { ++data[i]; });
  });
}

// Correct on every path.
void careful() try {
  sycl::queue queue;
  const auto release = [&](int* data) { sycl::free(data, queue); };
  const std::unique_ptr<int, decltype(release)> data(static_cast<int*>(sycl::malloc_device(kLarge, queue)), release);
  if (data == nullptr) return;
  queue.memset(data.get(), 0, 1024).wait();
  scale(queue, data.get());
} catch (const std::exception&) {
  std::puts("caught");
}

void forget_memory(std::size_t bytes) {
  sycl::queue queue;
  void* data = sycl::malloc_device(bytes, queue);  // @forgotten_memory
  queue.memset(data, 0, 16).wait();
}

void forget_queue() {
  auto* queue = new sycl::queue;  // @forgotten_queue
  int* data = sycl::malloc_device<int>(16, *queue);
  scale(*queue, data);
  sycl::free(data, *queue);
}

// intel/llvm#4066
void interop(sycl::ext::oneapi::level_zero::ownership ownership, bool owner_destroys) {
  const sycl::queue first;
  ze_command_queue_desc_t description{};
  description.stype = ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC;
  auto* context = sycl::get_native<kLevelZero>(first.get_context());
  auto* device = sycl::get_native<kLevelZero>(first.get_device());
  // The v2 adapter takes only immediate lists as queues.
  const bool as_list = std::string_view(std::getenv("SYCL_UR_USE_LEVEL_ZERO_V2")) == "1";
  ze_command_queue_handle_t queue = nullptr;
  ze_command_list_handle_t list = nullptr;
  as_list ? zeCommandListCreateImmediate(context, device, &description, &list)  // @native_list
          : zeCommandQueueCreate(context, device, &description, &queue);        // @native_queue
  {
    using Input = sycl::backend_input_t<kLevelZero, sycl::queue>;
    const Input input =
        as_list ? Input(list, first.get_device(), ownership) : Input(queue, first.get_device(), ownership);
    sycl::make_queue<kLevelZero>(input, first.get_context()).wait();
  }
  if (owner_destroys) as_list ? zeCommandListDestroy(list) : zeCommandQueueDestroy(queue);  // @owner_destroys
}

}  // namespace

int main(int count, char** words) try {
  using sycl::ext::oneapi::level_zero::ownership;
  const std::string_view name = words[count - 1];
  if (name == "usm") usm();
  if (name == "buffers") buffers();
  if (name == "careful") careful();
  if (name == "global") fill_global_cache();
  if (name == "forget_large") forget_memory(kLarge);
  if (name == "forget_small") forget_memory(256);
  if (name == "forget_queue") forget_queue();
  if (name == "lend") interop(ownership::keep, true);
  if (name == "lend_and_forget") interop(ownership::keep, false);
  if (name == "transfer_and_destroy") interop(ownership::transfer, true);
  std::printf("ran %s\n", words[count - 1]);
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
