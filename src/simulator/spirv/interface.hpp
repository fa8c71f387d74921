// What a SPIR-V module says of its kernels and symbols. The CPU runtime does not tell the kinds of arguments.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace zesim::spirv {

struct Member {
  std::size_t offset = 0;
  std::size_t size = 0;
};

struct Parameter {
  enum class Form : std::uint8_t { value, pointer, local_memory, image_or_sampler };
  Form form = Form::value;
  std::size_t size = 0;
  std::vector<Member> members;  // of a struct, without the arrays of bytes that pad it
};

struct Kernel {
  std::vector<Parameter> parameters;
  std::array<std::uint32_t, 3> required_group_size{};
  std::uint32_t required_sub_group_size = 0;
};

struct Interface {
  std::map<std::string, Kernel> kernels;
  std::map<std::uint32_t, std::size_t> constant_sizes;  // by SpecId
  std::map<std::string, std::size_t> variable_sizes;    // under each name that the host may ask for
  std::set<std::string> imports;                        // but for the language's own functions and variables
  std::set<std::string> exports;
};

// Nothing unless the bytes are well-formed SPIR-V.
std::optional<Interface> read(std::string_view bytes);

}  // namespace zesim::spirv
