#include "preload/entry/pool_calls.hpp"

#include <cerrno>

#include "arch/x86_64/stubs.hpp"
#include "preload/entry/life_cycle.hpp"
#include "preload/exit/error_log.hpp"
#include "tracking/blocks.hpp"

asm(ZELEAK_ENTRY(globl, zeleak_preload_pool_alloc, zeleak_on_pool_alloc)
        ZELEAK_ENTRY(globl, zeleak_preload_pool_free, zeleak_on_pool_free)
            ZELEAK_ENTRY(globl, zeleak_preload_pool_reset, zeleak_on_pool_reset));

namespace zeleak::preload {
namespace {

// These start the tracer: a block from before the first Level Zero call would be unknown when it is freed.
template <class Rule>
[[gnu::always_inline]] inline void apply(Rule rule) {
  const tracking::Busy busy;
  if (busy.is_reentry()) return Tracer::note_missed_call();
  const int saved_errno = errno;
  Thread* thread = Thread::own();
  if (thread == nullptr || !thread->is_surely_of_this_process()) thread = current_thread();
  if (thread != nullptr && thread->recorder().policy.layers[index_of(Layer::pool)]) {
    rule(*thread);
    announce_errors(*thread);
  }
  errno = saved_errno;
}

tracking::PoolCall call_of(FunctionId function, const std::uint64_t* words) {
  return {function, words, reinterpret_cast<const char*>(words[0])};
}

}  // namespace

extern "C" [[gnu::used]] void zeleak_on_pool_alloc(const std::uint64_t* words) {
  apply([&](Thread& thread) {
    allocate_block(thread, call_of(FunctionId::zeleak_pool_alloc, words), words[1], words[2]);
  });
}

extern "C" [[gnu::used]] void zeleak_on_pool_free(const std::uint64_t* words) {
  apply([&](Thread& thread) { free_block(thread, call_of(FunctionId::zeleak_pool_free, words), words[1]); });
}

extern "C" [[gnu::used]] void zeleak_on_pool_reset(const std::uint64_t* words) {
  apply([&](Thread& thread) { reset_pool(thread, call_of(FunctionId::zeleak_pool_reset, words)); });
}

// Its arguments are the block, its size (negative when it is freed), two totals, and a c10::Device: a byte for the
// type, and one for the index.
void record_tensor(const std::uint64_t* words) noexcept {
  constexpr std::uint8_t kXpu = 12;
  const auto size = static_cast<std::int64_t>(words[1]);
  if (static_cast<std::uint8_t>(words[4]) != kXpu || words[0] == 0 || size == 0) return;
  const tracking::PoolCall call{FunctionId::_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE, words,
                                kTorchPool.data()};
  apply([&](Thread& thread) {
    size > 0 ? allocate_block(thread, call, words[0], words[1]) : free_block(thread, call, words[0]);
  });
}

}  // namespace zeleak::preload
