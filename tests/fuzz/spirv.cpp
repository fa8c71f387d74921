// The input is read and rewritten as it is. Random bytes seldom get far, so it is also taken as a list of changes to
// the words of a module that the compiler made.
#include <fstream>

#include "fuzz.hpp"
#include "simulator/spirv/interface.hpp"
#include "simulator/spirv/rewrite.hpp"

namespace {

// False if the rewriter refuses it.
bool rewrites(std::string_view code) {
  const bool is_read = zesim::spirv::read(code).has_value();
  require(code.size() >= 20 || !is_read);
  zesim::spirv::Sites sites;
  std::string rewritten;
  try {
    rewritten = zesim::spirv::rewrite(code, 1 << 20, {}, sites);
  } catch (const std::logic_error&) {
    return false;
  }
  for (const zesim::spirv::Site& site : sites.sites) require(sites.stack_of(site, 0).size() < 1 << 16);
  require(rewritten.size() % 4 == 0 && rewritten.starts_with(code.substr(0, 8)));
  return true;
}

}  // namespace

void fuzz(std::string_view input) {
  static const std::string kModule = [] {
    std::ifstream file(TEST_MODULE);
    std::string code(std::istreambuf_iterator<char>(file), {});
    require(rewrites(code));
    return code;
  }();
  rewrites(input);

  // Each change is two bytes for the word, and one for its lowest byte: an id, an opcode or a literal.
  std::string changed = kModule;
  const auto byte = [&](std::size_t i) { return std::size_t{static_cast<std::uint8_t>(input[i])}; };
  for (; input.size() >= 3; input.remove_prefix(3)) changed[(byte(0) << 8 | byte(1)) * 4 % changed.size()] = input[2];
  rewrites(changed);
}
