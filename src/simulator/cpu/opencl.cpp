// The build needs no OpenCL headers, so the few functions and numbers in use stand here.
#include "simulator/cpu/opencl.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <mutex>

namespace zesim::opencl {
namespace {

using Handle = void*;
using Status = std::int32_t;

enum Query : std::uint32_t {
  kComputeUnits = 0x1002,
  kGroupSize = 0x1004,
  kMegahertz = 0x100c,
  kArgumentBytes = 0x1017,
  kFp32 = 0x101b,
  kCacheBytes = 0x101e,
  kLocalBytes = 0x1023,
  kName = 0x102b,
  kDriverVersion = 0x102d,
  kExtensions = 0x1030,
  kFp64 = 0x1032,
  kFp16 = 0x1033,
  kPrintfBytes = 0x1049,
  kIlVersion = 0x105b,
  kBinarySizes = 0x1165,
  kBinaries = 0x1166,
  kBuildLog = 0x1183,
  kKernelLocalBytes = 0x11b2,
  kKernelPrivateBytes = 0x11b4,
  kSubGroupSizeForRange = 0x2033,
  kSubGroupSizes = 0x4108,
};
constexpr std::uint64_t kCpuType = 2;
constexpr std::uint32_t kMaxPlatforms = 32;

[[noreturn]] void fail_to_open(const std::string& cause) {
  throw Error("kernels cannot execute, since " + cause +
              ". Install Intel's OpenCL CPU runtime beside the SYCL runtime, with `pip install intel-opencl-rt` or "
              "`micromamba install -c conda-forge intel-opencl-rt`. If it is installed, put the folder of its "
              "libintelocl.so on LD_LIBRARY_PATH, and unset OCL_ICD_FILENAMES and OCL_ICD_VENDORS");
}

void check(Status status, const char* function) {
  if (status != 0) throw Error(std::string(function) + " failed with OpenCL error " + std::to_string(status));
}

// Intel's runtime exports the same functions as OpenCL's loader.
void* open_loader() {
  const char* runtime = std::getenv("ZESIM_OPENCL");
  void* library = dlopen(runtime != nullptr ? runtime : "libOpenCL.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) fail_to_open(dlerror());
  return library;
}

struct Api {
  void* library = open_loader();

#define FUNCTION(Result, name, ...) Result (*name)(__VA_ARGS__) = reinterpret_cast<Result (*)(__VA_ARGS__)>(find(#name))
  FUNCTION(Status, clGetPlatformIDs, std::uint32_t, Handle*, std::uint32_t*);
  FUNCTION(Status, clGetDeviceIDs, Handle, std::uint64_t, std::uint32_t, Handle*, std::uint32_t*);
  FUNCTION(Status, clGetDeviceInfo, Handle, Query, std::size_t, void*, std::size_t*);
  FUNCTION(void*, clGetExtensionFunctionAddressForPlatform, Handle, const char*);
  FUNCTION(Handle, clCreateContext, const void*, std::uint32_t, const Handle*, void*, void*, Status*);
  FUNCTION(Handle, clCreateCommandQueueWithProperties, Handle, Handle, const void*, Status*);
  FUNCTION(Handle, clCreateProgramWithIL, Handle, const void*, std::size_t, Status*);
  FUNCTION(Status, clSetProgramSpecializationConstant, Handle, std::uint32_t, std::size_t, const void*);
  FUNCTION(Status, clBuildProgram, Handle, std::uint32_t, const Handle*, const char*, void*, void*);
  FUNCTION(Status, clCompileProgram, Handle, std::uint32_t, const Handle*, const char*, std::uint32_t, void*, void*,
           void*, void*);
  FUNCTION(Handle, clLinkProgram, Handle, std::uint32_t, const Handle*, const char*, std::uint32_t, const Handle*,
           void*, void*, Status*);
  FUNCTION(Status, clGetProgramBuildInfo, Handle, Handle, Query, std::size_t, void*, std::size_t*);
  FUNCTION(Status, clGetProgramInfo, Handle, Query, std::size_t, void*, std::size_t*);
  FUNCTION(Handle, clCreateProgramWithBinary, Handle, std::uint32_t, const Handle*, const std::size_t*, const char**,
           Status*, Status*);
  FUNCTION(Status, clReleaseProgram, Handle);
  FUNCTION(Handle, clCreateKernel, Handle, const char*, Status*);
  FUNCTION(Status, clGetKernelSubGroupInfo, Handle, Handle, Query, std::size_t, const void*, std::size_t, void*,
           std::size_t*);
  FUNCTION(Status, clGetKernelWorkGroupInfo, Handle, Handle, Query, std::size_t, void*, std::size_t*);
  FUNCTION(Status, clSetKernelArg, Handle, std::uint32_t, std::size_t, const void*);
  FUNCTION(Status, clEnqueueNDRangeKernel, Handle, Handle, std::uint32_t, const std::size_t*, const std::size_t*,
           const std::size_t*, std::uint32_t, void*, void*);
  FUNCTION(Status, clFinish, Handle);
  FUNCTION(Status, clReleaseKernel, Handle);
#undef FUNCTION

  [[nodiscard]] void* find(const char* name) const {
    void* function = dlsym(library, name);
    if (function == nullptr) fail_to_open(dlerror());
    return function;
  }
};

// The two-call idiom. Empty where the runtime has no answer.
template <class Item, class Ask>
std::vector<Item> all_of(Ask ask) {
  std::size_t size = 0;
  if (ask(std::size_t{0}, nullptr, &size) != 0) return {};
  std::vector<Item> items((size + sizeof(Item) - 1) / sizeof(Item));
  ask(size, items.data(), nullptr);
  return items;
}

std::string text_of(const std::vector<char>& text) { return {text.begin(), std::ranges::find(text, '\0')}; }

// The runtime takes itself down at exit, and modules are destroyed later still.
std::atomic<bool> is_exiting = false;

struct Runtime : Api {
  Runtime() {
    find_device();
    Status status = 0;
    context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, &status);
    check(status, "clCreateContext");
    queue = clCreateCommandQueueWithProperties(context, device, nullptr, &status);
    check(status, "clCreateCommandQueueWithProperties");
    const auto extensions = text_of(info<char>(kExtensions));
    limits = {number(kComputeUnits), number(kMegahertz),
              number(kGroupSize),    info<std::size_t>(kSubGroupSizes),
              number(kLocalBytes),   number(kArgumentBytes),
              number(kPrintfBytes),  number(kCacheBytes),
              number(kFp16),         number(kFp32),
              number(kFp64),         extensions.find("cl_khr_int64_base_atomics") != std::string::npos};
    std::atexit([] { is_exiting = true; });
  }

  void find_device() {
    std::array<Handle, kMaxPlatforms> platforms{};
    clGetPlatformIDs(kMaxPlatforms, platforms.data(), nullptr);
    for (Handle platform : platforms) {
      if (platform == nullptr || clGetDeviceIDs(platform, kCpuType, 1, &device, nullptr) != 0) continue;
      const auto extension = [&]<class Function>(Function& function, const char* name) {
        function = reinterpret_cast<Function>(clGetExtensionFunctionAddressForPlatform(platform, name));
      };
      extension(set_pointer, "clSetKernelArgMemPointerINTEL");
      extension(get_variable, "clGetDeviceGlobalVariablePointerINTEL");
      if (set_pointer != nullptr && text_of(info<char>(kIlVersion)).starts_with("SPIR-V")) return;
    }
    fail_to_open("no OpenCL CPU runtime that takes SPIR-V and USM pointers was found");
  }

  template <class Item>
  [[nodiscard]] std::vector<Item> info(Query query) const {
    return all_of<Item>([&](auto... answer) { return clGetDeviceInfo(device, query, answer...); });
  }

  // Whatever its width: the machine is little-endian.
  [[nodiscard]] std::uint32_t number(Query query) const {
    const auto words = info<std::uint32_t>(query);
    return words.empty() ? 0 : words.front();
  }

  Handle device = nullptr;
  Handle context = nullptr;
  Handle queue = nullptr;
  Status (*set_pointer)(Handle, std::uint32_t, const void*) = nullptr;
  Status (*get_variable)(Handle, Handle, const char*, std::size_t*, void**) = nullptr;
  Limits limits;
  std::mutex arguments;  // a kernel's are shared, from when they are set until it is enqueued
};

Runtime& runtime() {
  static auto* const instance = new Runtime();
  return *instance;
}

}  // namespace

struct Program {
  explicit Program(Handle made) : handle(made) {}
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  ~Program() {
    if (handle != nullptr && !is_exiting) runtime().clReleaseProgram(handle);
  }

  void check_step(Status status, const char* function) const {
    if (status == 0) return;
    const Runtime& cl = runtime();
    const auto ask = [&](auto... answer) { return cl.clGetProgramBuildInfo(handle, cl.device, kBuildLog, answer...); };
    throw Error(std::string(function) + " failed with OpenCL error " + std::to_string(status) + "\n" +
                text_of(all_of<char>(ask)));
  }

  Handle handle;
};

struct Kernel {
  Kernel(std::shared_ptr<Program> owner, Handle made) : program(std::move(owner)), handle(made) {}
  Kernel(const Kernel&) = delete;
  Kernel& operator=(const Kernel&) = delete;
  ~Kernel() {
    if (!is_exiting) runtime().clReleaseKernel(handle);
  }

  std::shared_ptr<Program> program;
  Handle handle;
};

const Limits& limits() { return runtime().limits; }

std::shared_ptr<Program> build(const std::vector<Source>& sources) {
  const Runtime& cl = runtime();
  Status status = 0;
  std::vector<std::shared_ptr<Program>> parts;
  std::vector<Handle> handles;
  for (const auto& [code, constants] : sources) {
    Handle part = handles.emplace_back(cl.clCreateProgramWithIL(cl.context, code.data(), code.size(), &status));
    parts.push_back(std::make_shared<Program>(part));
    check(status, "clCreateProgramWithIL");
    for (const auto& [id, value] : constants) {
      check(cl.clSetProgramSpecializationConstant(part, id, value.size(), value.data()),
            "clSetProgramSpecializationConstant");
    }
  }
  if (parts.size() == 1) {
    parts[0]->check_step(cl.clBuildProgram(handles[0], 1, &cl.device, "", nullptr, nullptr), "clBuildProgram");
    return parts[0];
  }
  for (const auto& part : parts) {
    part->check_step(cl.clCompileProgram(part->handle, 1, &cl.device, "", 0, nullptr, nullptr, nullptr, nullptr),
                     "clCompileProgram");
  }
  auto whole = std::make_shared<Program>(cl.clLinkProgram(cl.context, 1, &cl.device, "",
                                                          static_cast<std::uint32_t>(handles.size()), handles.data(),
                                                          nullptr, nullptr, &status));
  whole->check_step(status, "clLinkProgram");
  return whole;
}

std::string compiler_identity() {
  const Runtime& cl = runtime();
  return text_of(cl.info<char>(kName)) + text_of(cl.info<char>(kDriverVersion)) + text_of(cl.info<char>(kExtensions));
}

std::string binary_of(const Program& program) {
  const Runtime& cl = runtime();
  std::size_t size = 0;
  check(cl.clGetProgramInfo(program.handle, kBinarySizes, sizeof size, &size, nullptr), "clGetProgramInfo");
  std::string binary(size, '\0');
  char* place = binary.data();
  check(cl.clGetProgramInfo(program.handle, kBinaries, sizeof place, &place, nullptr), "clGetProgramInfo");
  return binary;
}

std::shared_ptr<Program> load(std::string_view binary) {
  const Runtime& cl = runtime();
  const char* bytes = binary.data();
  const std::size_t size = binary.size();
  Status status = 0;
  auto program = std::make_shared<Program>(
      cl.clCreateProgramWithBinary(cl.context, 1, &cl.device, &size, &bytes, nullptr, &status));
  check(status, "clCreateProgramWithBinary");
  program->check_step(cl.clBuildProgram(program->handle, 1, &cl.device, "", nullptr, nullptr), "clBuildProgram");
  return program;
}

void* find_variable(const Program& program, const std::string& name, std::size_t& size) {
  const Runtime& cl = runtime();
  void* address = nullptr;
  if (cl.get_variable != nullptr) cl.get_variable(cl.device, program.handle, name.c_str(), &size, &address);
  return address;
}

std::shared_ptr<Kernel> find_kernel(const std::shared_ptr<Program>& program, const std::string& name) {
  Status status = 0;
  Handle kernel = runtime().clCreateKernel(program->handle, name.c_str(), &status);
  check(status, "clCreateKernel");
  return std::make_shared<Kernel>(program, kernel);
}

std::uint32_t sub_group_size(const Kernel& kernel, const Sizes& group) {
  const Runtime& cl = runtime();
  std::size_t size = 1;
  cl.clGetKernelSubGroupInfo(kernel.handle, cl.device, kSubGroupSizeForRange, sizeof group, group.data(), sizeof size,
                             &size, nullptr);
  return static_cast<std::uint32_t>(size);
}

// The runtime's limit is 4 MiB, for a sum that has more in it than it tells.
bool surely_runs_on_stack(const Kernel& kernel, const Launch& launch) {
  constexpr std::uint64_t kSafeBytes = std::uint64_t{1} << 20;
  const auto bytes = [&](Query query) {
    const Runtime& cl = runtime();
    std::uint64_t answer = kSafeBytes;
    cl.clGetKernelWorkGroupInfo(kernel.handle, cl.device, query, sizeof answer, &answer, nullptr);
    return answer;
  };
  std::uint64_t sum = bytes(kKernelPrivateBytes) * launch.group[0] * launch.group[1] * launch.group[2];
  for (const Argument& argument : launch.arguments) sum += argument.local_bytes;
  return sum + bytes(kKernelLocalBytes) < kSafeBytes;
}

void run(const Kernel& kernel, const Launch& launch) {
  Runtime& cl = runtime();
  Sizes all{};
  std::ranges::transform(launch.group, launch.groups, all.begin(), std::multiplies());
  if (std::ranges::count(all, 0) != 0) return;
  {
    const std::scoped_lock lock(cl.arguments);
    for (std::uint32_t i = 0; i < launch.arguments.size(); ++i) {
      const auto& [form, bytes, local_bytes] = launch.arguments[i];
      if (form == spirv::Parameter::Form::pointer) {
        void* pointer = nullptr;
        bytes.copy(reinterpret_cast<char*>(&pointer), sizeof pointer);
        check(cl.set_pointer(kernel.handle, i, pointer), "clSetKernelArgMemPointerINTEL");
      } else if (form == spirv::Parameter::Form::local_memory) {
        check(cl.clSetKernelArg(kernel.handle, i, std::max<std::size_t>(local_bytes, 1), nullptr), "clSetKernelArg");
      } else {
        check(cl.clSetKernelArg(kernel.handle, i, bytes.size(), bytes.data()), "clSetKernelArg");
      }
    }
    check(cl.clEnqueueNDRangeKernel(cl.queue, kernel.handle, 3, launch.offset.data(), all.data(), launch.group.data(),
                                    0, nullptr, nullptr),
          "clEnqueueNDRangeKernel");
  }
  check(cl.clFinish(cl.queue), "clFinish");
}

}  // namespace zesim::opencl
