// The input is read as it is, and then as a module that is well formed enough to get far: each instruction has a byte
// for its opcode and one for its length, and each of its operands is one byte.
#include "fuzz.hpp"
#include "simulator/spirv/interface.hpp"

void fuzz(std::string_view input) {
  constexpr std::uint32_t kMagic = 0x07230203;
  require(input.size() >= 20 || !zesim::spirv::read(input));
  zesim::spirv::read(input);

  std::vector<std::uint32_t> words{kMagic, 0x10100, 0, 256, 0};
  const auto byte = [&](std::size_t i) { return std::uint32_t{static_cast<std::uint8_t>(input[i])}; };
  while (input.size() >= 2) {
    const auto operands = static_cast<std::uint32_t>(std::min<std::size_t>(byte(1) % 8, input.size() - 2));
    words.push_back((operands + 1) << 16 | byte(0) % 80);
    for (std::size_t i = 2; i < operands + 2; ++i) words.push_back(byte(i) < 240 ? byte(i) % 48 : ~byte(i) << 20);
    input.remove_prefix(operands + 2);
  }
  zesim::spirv::read({reinterpret_cast<const char*>(words.data()), words.size() * sizeof(std::uint32_t)});
}
