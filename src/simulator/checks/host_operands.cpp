#include "simulator/checks/host_operands.hpp"

#include "simulator/memory/pages.hpp"

namespace zesim {
namespace {

// A program's sanitizer must not take this look at dead memory for the program's own, so no library function reads it.
__attribute__((no_sanitize("address", "thread"))) std::size_t hash_at(const Interval& bytes) {
  using Word [[gnu::aligned(1), gnu::may_alias]] = std::uint64_t;
  constexpr std::uint64_t kOdd = 0x9e3779b97f4a7c15;
  std::uint64_t hash = 0;
  std::uintptr_t at = bytes.begin;
  for (; bytes.end - at >= sizeof(Word); at += sizeof(Word)) {
    hash = ((hash << 5 | hash >> 59) ^ *reinterpret_cast<const Word*>(at)) * kOdd;
  }
  for (; at != bytes.end; ++at) hash = (hash ^ static_cast<std::uint8_t>(*bytes_at(at))) * kOdd;
  return hash;
}

}  // namespace

std::vector<Interval> HostOperand::parts_of(const Interval& whole) {
  constexpr std::size_t kPartBytes = std::size_t{32} << 10;
  if (whole.size() <= 2 * kPartBytes) return {whole};
  return {{whole.begin, whole.begin + kPartBytes}, {whole.end - kPartBytes, whole.end}};
}

HostOperand::HostOperand(const Interval& its_bytes, std::string its_incoming)
    : bytes(its_bytes), incoming(std::move(its_incoming)), hash(hash_at(bytes)) {}

bool HostOperand::settle() const {
  if (!is_mapped(bytes.begin, bytes.size()) || hash_at(bytes) != hash) return false;
  incoming.copy(bytes_at(bytes.begin), incoming.size());
  return true;
}

}  // namespace zesim
