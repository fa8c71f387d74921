#include "symbols/libraries.hpp"

#include <algorithm>

#include "symbols/names.hpp"

namespace zeleak {

Library library_of(const Frame& frame) {
  const Library of_module = library_of_module(frame.module);
  if (!title_of(of_module).empty() || frame.language == Language::python) return of_module;
  for (const LibraryRow& row : kLibraries) {
    if (row.sign == Sign::header_path && contains(frame.file, row.text)) return row.library;
  }
  for (const LibraryRow& row : kLibraries) {
    const bool may_fit = row.sign == Sign::name_prefix && contains(frame.function, row.text);
    if (may_fit && bare_name(frame.function).starts_with(row.text)) return row.library;
  }
  return frame.function == "_start" ? Library::system : of_module;
}

std::string_view runtime_of(const Frame& frame) {
  constexpr std::string_view kPartNames[] = {"", "Python packages", "Python"};  // in the order of PartOf
  const std::string_view title = title_of(library_of(frame));
  return title.empty() ? kPartNames[static_cast<std::size_t>(frame.part_of)] : title;
}

std::string_view package_of(const Frame& frame) {
  if (frame.part_of != PartOf::package || !title_of(library_of_module(frame.module)).empty()) return "";
  if (const std::string_view product = product_of_module(frame.module); !product.empty()) return product;
  constexpr std::string_view kFolder = "-packages/";
  const std::string_view path = frame.language == Language::python ? frame.file : frame.module;
  const std::size_t folder = path.rfind(kFolder);
  // pip's libraries are found by paths such as site-packages/dpnp/../../../libfoo.so.
  const bool is_inside = folder != std::string_view::npos && !contains(path.substr(folder), "/../");
  const std::string_view name = is_inside ? path.substr(folder + kFolder.size()) : base_name(path);
  return name.substr(0, name.find_first_of("/."));
}

Stack::const_iterator caller_of_sycl(const Stack& stack) {
  return std::ranges::find_if_not(stack, works_for_sycl, library_of);
}

const Frame* user_frame(const Stack& stack) {
  const Frame* allocator = nullptr;
  for (const Frame& frame : stack) {
    if (!runtime_of(frame).empty()) continue;
    if (!frame.in_allocator) return &frame;
    allocator = &frame;
  }
  return allocator != nullptr || stack.empty() ? allocator : &stack.front();
}

}  // namespace zeleak
