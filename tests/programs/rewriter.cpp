// rewriter IN OUT. Rewrites a SPIR-V file as the simulator would.
#include <fstream>

#include "simulator/spirv/rewrite.hpp"

int main(int count, char** words) {
  if (count != 3) return 2;
  std::ifstream in(words[1]);
  zesim::spirv::Sites sites;
  std::ofstream(words[2]) << zesim::spirv::rewrite(std::string(std::istreambuf_iterator<char>(in), {}), 1 << 20, {},
                                                   sites);
}
