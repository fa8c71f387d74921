// The C library's functions that hand a buffer to the kernel. `zeleak run` preloads them only with --check-kernels.
//
// It includes none of their headers, whose declarations differ from one glibc to the next. Every argument is an integer
// or a pointer, and there are at most six, so each is passed on as a word.
#include <dlfcn.h>

#include <cstdint>
#include <span>

#include "simulator/system_calls/hooks.hpp"

extern "C" {
[[gnu::visibility("default")]] zesim::SystemCallHooks zesim_system_call_hooks;
}

namespace {

using Word = std::uintptr_t;

struct IoVector {
  const void* buffer;
  std::size_t size;
};

// The start of a struct msghdr.
struct Message {
  Word name[2];
  Word vectors;
  Word count;
};

class Call {
 public:
  void buffer(Word start, std::size_t size, bool is_write) {
    const auto before = zesim_system_call_hooks.before.load();
    if (before != nullptr && before(reinterpret_cast<const void*>(start), size, is_write)) ++lifted_;
  }

  void vectors(Word first, Word count, bool is_write) {
    constexpr std::uint32_t kMost = 1024;
    if (zesim_system_call_hooks.before.load() == nullptr || first == 0 || static_cast<std::uint32_t>(count) > kMost) {
      return;
    }
    for (const IoVector& each :
         std::span(reinterpret_cast<const IoVector*>(first), static_cast<std::uint32_t>(count))) {
      buffer(reinterpret_cast<Word>(each.buffer), each.size, is_write);
    }
  }

  void message(Word header, bool is_write) {
    if (const auto* message = reinterpret_cast<const Message*>(header)) {
      vectors(message->vectors, message->count, is_write);
    }
  }

  // The hook leaves errno alone, since mprotect does not fail on the simulator's own pages.
  Word end(Word result) const {
    for (unsigned i = 0; i < lifted_; ++i) zesim_system_call_hooks.after.load()();
    return result;
  }

 private:
  unsigned lifted_ = 0;
};

}  // namespace

// The next definition is looked up as the library loads, so that a signal handler's `write` takes no lock.
#define WRAP(name, what)                                                                                        \
  static void* next_##name = dlsym(RTLD_NEXT, #name);                                                           \
  extern "C" [[gnu::visibility("default")]] Word wrapped_##name(Word, Word, Word, Word, Word, Word) asm(#name); \
  Word wrapped_##name(Word a, Word b, Word c, Word d, Word e, Word f) {                                         \
    void* next = next_##name != nullptr ? next_##name : dlsym(RTLD_NEXT, #name);                                \
    Call call;                                                                                                  \
    call.what;                                                                                                  \
    return call.end(reinterpret_cast<decltype(&wrapped_##name)>(next)(a, b, c, d, e, f));                       \
  }

WRAP(read, buffer(b, c, true))
WRAP(pread, buffer(b, c, true))
WRAP(pread64, buffer(b, c, true))
WRAP(recv, buffer(b, c, true))
WRAP(recvfrom, buffer(b, c, true))
WRAP(__read_chk, buffer(b, c, true))
WRAP(__pread_chk, buffer(b, c, true))
WRAP(__pread64_chk, buffer(b, c, true))
WRAP(__recv_chk, buffer(b, c, true))
WRAP(__recvfrom_chk, buffer(b, c, true))
WRAP(fread, buffer(a, b* c, true))
WRAP(fread_unlocked, buffer(a, b* c, true))
WRAP(__fread_chk, buffer(a, c* d, true))
WRAP(__fread_unlocked_chk, buffer(a, c* d, true))
WRAP(getrandom, buffer(a, b, true))
WRAP(readv, vectors(b, c, true))
WRAP(preadv, vectors(b, c, true))
WRAP(preadv64, vectors(b, c, true))
WRAP(preadv64v2, vectors(b, c, true))
WRAP(process_vm_readv, vectors(b, c, true))
WRAP(recvmsg, message(b, true))

WRAP(write, buffer(b, c, false))
WRAP(pwrite, buffer(b, c, false))
WRAP(pwrite64, buffer(b, c, false))
WRAP(send, buffer(b, c, false))
WRAP(sendto, buffer(b, c, false))
WRAP(fwrite, buffer(a, b* c, false))
WRAP(fwrite_unlocked, buffer(a, b* c, false))
WRAP(writev, vectors(b, c, false))
WRAP(pwritev, vectors(b, c, false))
WRAP(pwritev64, vectors(b, c, false))
WRAP(pwritev64v2, vectors(b, c, false))
WRAP(process_vm_writev, vectors(b, c, false))
WRAP(sendmsg, message(b, false))
