#include "linker/definitions.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <string>
#include <vector>

#include "linker/elf_symbols.hpp"
#include "linker/loaded_objects.hpp"
#include "os/text.hpp"

namespace zeleak::linker {
namespace {

// One loaded object, as far as the search for one function goes.
struct Candidate {
  void* definition = nullptr;
  bool is_caller = false;
  bool is_this_library = false;
  bool is_loader = false;
  bool is_below_loader = false;
  std::vector<std::string> names;
  std::vector<std::string> needed;
};
using Candidates = std::vector<Candidate>;

// Libraries in front of this one get no definition: a call that came here has been through them.
Candidates list_candidates(FunctionId function, std::uintptr_t caller, bool with_needs) {
  Candidates all;
  bool behind = false;
  for_each_loaded_object([&](const LoadedObject& object) {
    const ElfSymbols symbols(object.base, object.dynamic);
    Candidate& candidate = all.emplace_back();
    candidate.definition = behind ? symbols.find(row_of(function).name) : nullptr;
    candidate.is_caller = object.contains(caller);
    candidate.is_this_library = object.is_this_library();
    candidate.is_loader = candidate.definition != nullptr && symbols.is_loader();
    candidate.is_below_loader = candidate.definition != nullptr && symbols.is_below_loader();
    behind = behind || candidate.is_this_library;
    if (!with_needs) return;
    candidate.names.emplace_back(base_name(object.name));
    for (std::string_view name : symbols.strings_tagged(DT_SONAME)) candidate.names.emplace_back(name);
    for (std::string_view name : symbols.strings_tagged(DT_NEEDED)) candidate.needed.emplace_back(base_name(name));
  });
  return all;
}

// The given objects and all that they need, breadth first, as the dynamic linker searches them.
std::vector<const Candidate*> with_dependencies(std::vector<const Candidate*> scope, const Candidates& all) {
  for (std::size_t i = 0; i < scope.size(); ++i) {
    for (const std::string& needed : scope[i]->needed) {
      const auto found =
          std::ranges::find_if(all, [&](const Candidate& each) { return std::ranges::count(each.names, needed) != 0; });
      if (found != all.end() && std::ranges::count(scope, &*found) == 0) scope.push_back(&*found);
    }
  }
  return scope;
}

void* in_callers_scope(const Candidates& all) {
  const auto caller = std::ranges::find_if(all, &Candidate::is_caller);
  if (caller == all.end()) return nullptr;
  for (const Candidate* candidate : with_dependencies({&*caller}, all)) {
    if (candidate->definition != nullptr) return candidate->definition;
  }
  return nullptr;
}

// The objects of start-up lead the list, and are all in the global scope. Whatever comes before one of them is one.
bool was_loaded_at_start(const Candidate& object, const Candidates& all) {
  const Candidate* last = &*std::ranges::find_if(all, &Candidate::is_this_library);
  for (const Candidate* each = all.data(); each <= last && last < &object; ++each) {
    last = std::max(last, std::ranges::max(with_dependencies({each}, all)));
  }
  return &object <= last;
}

// Only the linker knows which later libraries were opened with RTLD_GLOBAL. Asking it clears a pending dlerror, which
// is the lesser harm where several define the function and the wrong one might be called.
void* in_global_scope(FunctionId function) {
  using Dlsym = void* (*)(void*, const char*);
  void* found = reinterpret_cast<Dlsym>(next_libc_function("dlsym"))(RTLD_NEXT, row_of(function).name);
  dlerror();  // clears our own failure
  return found;
}

}  // namespace

Definition next_definition(FunctionId function, std::uintptr_t caller) {
  const auto defines = [](const Candidate& each) { return each.definition != nullptr; };
  Candidates all = list_candidates(function, caller, false);
  if (std::ranges::count_if(all, defines) > 1) all = list_candidates(function, caller, true);
  const auto first = std::ranges::find_if(all, defines);
  if (first == all.end()) return {};
  if (std::ranges::count_if(all, defines) == 1 || was_loaded_at_start(*first, all)) return {first->definition, true};

  // Older drivers export every name, but the loader opens them locally: only they themselves can reach those.
  const auto reachable = [&](const Candidate& each) {
    return defines(each) && (!each.is_below_loader || each.is_caller);
  };
  if (std::ranges::count_if(all, reachable) == 1) return {std::ranges::find_if(all, reachable)->definition};
  if (void* global = in_global_scope(function)) return {global};
  if (void* local = in_callers_scope(all)) return {local};
  // A tail call hides the caller.
  const auto loader = std::ranges::find_if(all, &Candidate::is_loader);
  return {(loader != all.end() ? loader : first)->definition};
}

Definition DefinitionCache::find(FunctionId function, std::uintptr_t caller) {
  if (unloads_.saw_unload() || row_of(function).role == Role::init) known_.clear();
  if (const auto known = known_.find({function, caller}); known != known_.end()) return {known->second};
  const Definition definition = next_definition(function, caller);
  if (definition.address != nullptr && !definition.for_every_caller) known_[{function, caller}] = definition.address;
  return definition;
}

bool is_defined_for(FunctionId function, std::uintptr_t caller) {
  return in_callers_scope(list_candidates(function, caller, true)) != nullptr;
}

bool is_in_front(std::uintptr_t caller) {
  bool in_front = false;
  bool behind = false;
  for_each_loaded_object([&](const LoadedObject& object) {
    behind = behind || object.is_this_library();
    in_front = in_front || (!behind && object.contains(caller));
  });
  return in_front;
}

void* loader_function_beside(std::uintptr_t address, const char* name) {
  void* found = nullptr;
  with_loaded_object_at(address, [&](const LoadedObject& object) {
    const ElfSymbols symbols(object.base, object.dynamic);
    if (symbols.is_loader()) found = symbols.find(name);
  });
  return found;
}

bool fills_the_loaders_tables(const void* getter) {
  bool fills = false;
  with_loaded_object_at(reinterpret_cast<std::uintptr_t>(getter), [&](const LoadedObject& object) {
    fills = base_name(object.name).starts_with("libze_tracing_layer.") ||
            ElfSymbols(object.base, object.dynamic).is_loader();
  });
  return fills;
}

void* loader_function(const char* name) {
  void* found = nullptr;
  for_each_loaded_object([&](const LoadedObject& object) {
    const ElfSymbols symbols(object.base, object.dynamic);
    if (found == nullptr && symbols.is_loader()) found = symbols.find(name);
  });
  return found;
}

}  // namespace zeleak::linker
