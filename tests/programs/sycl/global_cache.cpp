// A shared library whose global frees its memory during exit.
#include <memory>
#include <sycl/queue.hpp>
#include <sycl/usm.hpp>

namespace {

struct Cache {
  ~Cache() { sycl::free(data, queue); }
  sycl::queue queue;
  void* data = sycl::malloc_device(std::size_t{64} << 20, queue);
};
std::unique_ptr<Cache> cache;

}  // namespace

void fill_global_cache() { cache = std::make_unique<Cache>(); }
