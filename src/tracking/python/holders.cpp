#include "tracking/python/holders.hpp"

#include <algorithm>
#include <map>

#include "os/process.hpp"

namespace zeleak::tracking {
namespace {

std::uint64_t word_at(std::uint64_t address) { return *reinterpret_cast<const std::uint64_t*>(address); }

// A SYCL object is a pointer to its implementation, which has the Unified Runtime's handle among its first members. No
// public function gives that handle, and its offset changes between releases. So it is taken to be the first word there
// that names a live object of that kind. An event may have no handle, so its search must end before the next object.
std::uint64_t handle_of(LedgerWriter& writer, const Claim& claim) {
  const std::uint64_t reach = claim.kind == Kind::sycl_event ? 128 : 1024;
  const std::uint64_t start = word_at(claim.address);
  for (std::uint64_t offset = 0; start != 0 && offset < reach; offset += sizeof offset) {
    constexpr std::uint64_t kPageBytes = 4096;
    if ((start + offset) % kPageBytes == 0 && !os::is_readable(start + offset)) break;
    const std::uint64_t word = word_at(start + offset);
    if (word != 0 && writer.objects.find(claim.kind, word).state == ledger::State::live) return word;
  }
  return 0;
}

}  // namespace

void set_holders(LedgerWriter& writer, std::span<const Claim> claims) {
  std::map<std::pair<Kind, std::uint64_t>, const Claim*> firsts;
  for (const Claim& claim : claims) {
    firsts.try_emplace({claim.kind, claim.kind == Kind::memory ? claim.address : handle_of(writer, claim)}, &claim);
  }
  writer.names.set_holders([&](const ledger::Object& object) {
    const bool is_memory =
        object.kind == Kind::memory || object.kind == Kind::sycl_usm || object.kind == Kind::pool_block;
    const Kind kind = is_memory ? Kind::memory : object.kind;
    const auto end =
        firsts.lower_bound({kind, object.value + (is_memory ? std::max<std::uint64_t>(object.bytes, 1) : 1)});
    const auto first = std::min_element(firsts.lower_bound({kind, object.value}), end,
                                        [](const auto& one, const auto& other) { return one.second < other.second; });
    return first == end ? nullptr : &first->second->path;
  });
}

}  // namespace zeleak::tracking
