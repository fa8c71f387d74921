#include "preload/entry/pool_calls.hpp"

#include <cerrno>

#include "arch/x86_64/stubs.hpp"
#include "preload/entry/life_cycle.hpp"
#include "preload/exit/error_log.hpp"
#include "tracking/pools/blocks.hpp"

asm(ZELEAK_ENTRY(globl, zeleak_preload_pool_alloc, zeleak_on_pool_alloc)
        ZELEAK_ENTRY(globl, zeleak_preload_pool_free, zeleak_on_pool_free)
            ZELEAK_ENTRY(globl, zeleak_preload_pool_reset, zeleak_on_pool_reset));

namespace zeleak::preload {
namespace {

// These start the tracer: a block from before the first Level Zero call would be unknown when it is freed.
template <class Rule>
[[gnu::always_inline]] inline void apply(Rule rule) {
  const tracking::Busy busy;
  if (busy.is_reentry()) return Process::note_missed_call();
  const int saved_errno = errno;
  Thread* thread = Thread::own();
  if (thread == nullptr || !thread->is_surely_of_this_process()) thread = current_thread();
  if (thread != nullptr && thread->writer().policy.layers[index_of(Layer::pool)]) {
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

// The arguments are the block, unless it was refused; its size, which is negative when it is freed; two totals; and a
// c10::Device, which has a byte for the type and one for the index.
void record_tensor(const Function& row, const std::uint64_t* words) noexcept {
  constexpr std::uint8_t kXpu = 12;
  const std::uint64_t device = words[row.arguments[row.arity - 1].word];
  const std::uint64_t bytes = words[row.size];
  const bool is_refused = row.subject == kNoWord;
  if (static_cast<std::uint8_t>(device) != kXpu || bytes == 0 || (!is_refused && words[row.subject] == 0)) return;
  const tracking::PoolCall call{id_of(row), words, kTorchPool.data()};
  apply([&](Thread& thread) {
    if (is_refused) return refuse_block(thread, call, bytes, static_cast<std::uint8_t>(device >> 8));
    static_cast<std::int64_t>(bytes) > 0 ? allocate_block(thread, call, words[row.subject], bytes)
                                         : free_block(thread, call, words[row.subject]);
  });
}

}  // namespace zeleak::preload
