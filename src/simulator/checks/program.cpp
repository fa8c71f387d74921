#include "simulator/checks/program.hpp"

#include <cxxabi.h>

#include "simulator/checks/effects.hpp"
#include "simulator/checks/kernel_accesses.hpp"
#include "simulator/checks/tracer.hpp"
#include "simulator/core/notes.hpp"
#include "simulator/core/registry.hpp"
#include "simulator/core/settings.hpp"
#include "simulator/cpu/cache.hpp"
#include "simulator/memory/checked_memory.hpp"

namespace zesim {
namespace {

std::vector<opencl::Source> rewritten(std::vector<opencl::Source> sources, spirv::Sites& sites) {
  std::set<std::string> linked;
  for (std::size_t i = 0; sources.size() > 1 && i < sources.size(); ++i) {
    linked.merge(spirv::read(sources[i].code).value_or(spirv::Interface()).exports);
  }
  for (opencl::Source& source : sources) {
    source.code = spirv::rewrite(source.code, address_of(&checked_memory().extents.host()), linked, sites);
  }
  return sources;
}

// SYCL names a kernel by the type of its function object.
std::string readable(const std::string& kernel) {
  const std::unique_ptr<char, void (*)(void*)> type(
      kernel.starts_with("_ZTS") ? abi::__cxa_demangle(&kernel[4], nullptr, nullptr, nullptr) : nullptr, std::free);
  return type ? type.get() : kernel;
}

}  // namespace

Program::Program(const std::vector<opencl::Source>& sources) {
  if (settings().checks_accesses) {
    try {
      code_ = opencl::build_or_load(rewritten(sources, sites_.emplace()));
      return;
    } catch (const std::logic_error& error) {
      why_unchecked_ = std::string("its module could not be rewritten: ") + error.what();
    } catch (const opencl::Error&) {
      why_unchecked_ = "the CPU runtime could not compile its module with the checks";
    }
    sites_.reset();
  }
  code_ = opencl::build(sources);
}

std::shared_ptr<opencl::Kernel> Program::find_kernel(const std::string& name) const {
  if (!why_unchecked_.empty()) tracer().exempt(name.c_str());
  return opencl::find_kernel(code_, name);
}

void* Program::find_variable(const std::string& name, std::size_t& size) const {
  void* address = opencl::find_variable(*code_, name, size);
  if (address != nullptr && settings().checks_accesses) checked_memory().extents.add_foreign(address_of(address), size);
  return address;
}

void Program::run(const opencl::Kernel& kernel, const std::string& name, const opencl::Launch& launch,
                  const channel::Origin& origin) const {
  if (settings().checks_accesses) {
    checked_memory().close();
    tracer().count_launch(sites_.has_value());
  }
  if (!why_unchecked_.empty()) {
    note("the kernel " + readable(name) + " ran unchecked, since " + why_unchecked_);
    note("after an unchecked kernel, the host's accesses to device memory and uninitialized reads are not caught");
    std::unique_lock no_kernel_runs(checked_kernel_mutex(), std::defer_lock);
    {
      const Unlocked unlocked;
      no_kernel_runs.lock();
    }
    checked_memory().reveal();
    if (Effects::current != nullptr) Effects::current->may_set_unseen_flag = true;
  }
  const Unlocked unlocked;
  sites_ ? run_checked(kernel, name, *sites_, launch, origin) : opencl::run(kernel, launch);
}

}  // namespace zesim
