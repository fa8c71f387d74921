// Executes SPIR-V on an OpenCL CPU runtime, which is opened at run time. Any thread may call in, without the lock.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "simulator/spirv/interface.hpp"

namespace zesim::opencl {

struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// The values are those of a device that executes nothing.
struct Limits {
  static constexpr std::uint32_t kIeee754 = 0x3f;  // as ze_device_fp_flags_t, whose bits are OpenCL's too

  std::uint32_t compute_units = 64;
  std::uint32_t megahertz = 1600;
  std::uint32_t group_size = 1024;
  std::vector<std::size_t> sub_group_sizes = {16, 32};
  std::uint32_t local_bytes = 128 << 10;
  std::uint32_t argument_bytes = 2048;
  std::uint32_t printf_bytes = 1 << 20;
  std::size_t cache_bytes = 1 << 20;
  std::uint32_t fp16 = kIeee754;
  std::uint32_t fp32 = kIeee754;
  std::uint32_t fp64 = kIeee754;
  bool has_int64_atomics = true;
};

// The CPU runtime's. Like all below, it throws Error; if there is no runtime, that says what to install.
const Limits& limits();

struct Source {
  std::string code;
  std::map<std::uint32_t, std::string> constants;  // by SpecId
};

struct Program;
struct Kernel;

// Compiles each, and links them. The error is the log.
std::shared_ptr<Program> build(const std::vector<Source>& sources);
// A binary is good only for the runtime and the processor that made it, which the identity names.
std::string compiler_identity();
std::string binary_of(const Program& program);
std::shared_ptr<Program> load(std::string_view binary);
// Null if it has no such variable.
void* find_variable(const Program& program, const std::string& name, std::size_t& size);
std::shared_ptr<Kernel> find_kernel(const std::shared_ptr<Program>& program, const std::string& name);

using Sizes = std::array<std::size_t, 3>;
std::uint32_t sub_group_size(const Kernel& kernel, const Sizes& group);

struct Argument {
  spirv::Parameter::Form form{};
  std::string bytes;
  std::size_t local_bytes = 0;
};

struct Launch {
  std::vector<Argument> arguments;
  Sizes offset{};
  Sizes group{1, 1, 1};
  Sizes groups{};
};

// A work-group's private and local memory lie on the stack of its thread, unless they are large.
bool surely_runs_on_stack(const Kernel& kernel, const Launch& launch);

// Returns when the kernel has ended.
void run(const Kernel& kernel, const Launch& launch);

}  // namespace zesim::opencl
