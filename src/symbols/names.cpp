#include "symbols/names.hpp"

#include <cxxabi.h>

#include <cstdlib>
#include <memory>
#include <utility>

#include "os/text.hpp"

namespace zeleak {
namespace {

std::string replaced(std::string_view text, std::string_view from, std::string_view to) {
  std::string result;
  for (std::string_view piece : split(text, from)) result.append(piece).append(to);
  result.resize(result.size() - to.size());
  return result;
}

// The length of "operator" and its sign at the front of `rest`, whose brackets open and close nothing; or 0.
std::size_t operator_length(std::string_view rest) {
  constexpr std::string_view kOperator = "operator";
  if (!rest.starts_with(kOperator)) return 0;
  rest.remove_prefix(kOperator.size());
  for (std::string_view sign : {"()", "[]", "<=>", "<<=", ">>=", "<<", ">>", "<=", ">=", "->", "<", ">"}) {
    if (rest.starts_with(sign)) return kOperator.size() + sign.size();
  }
  return 0;
}

// Calls `replace` for each outermost bracketed group, brackets included.
template <class Replace>
std::string with_groups_replaced(std::string_view name, Replace replace) {
  std::string result;
  std::size_t group_start = 0;
  int depth = 0;
  for (std::size_t i = 0; i < name.size();) {
    const std::size_t length = std::max<std::size_t>(operator_length(name.substr(i)), 1);
    if (contains("<([{", name.substr(i, 1))) {
      if (depth++ == 0) group_start = i;
    } else if (depth > 0 && contains(">)]}", name.substr(i, 1))) {
      if (--depth == 0) result += replace(name.substr(group_start, i + 1 - group_start));
    } else if (depth == 0) {
      result += name.substr(i, length);
    }
    i += length;
  }
  return depth == 0 ? result : result.append(name.substr(group_start));
}

}  // namespace

std::string demangled(std::string_view symbol) {
  std::string plain(symbol.substr(0, symbol.find('@')));
  if (!plain.starts_with("_Z")) {
    for (const char* clone : {".constprop.", ".isra.", ".part.", ".cold", ".lto_priv.", ".llvm.", ".localalias"}) {
      plain.resize(std::min(plain.size(), plain.find(clone)));
    }
    return plain;
  }
  plain.resize(std::min(plain.size(), plain.find('.')));
  const std::unique_ptr<char, decltype(&std::free)> text(abi::__cxa_demangle(plain.c_str(), nullptr, nullptr, nullptr),
                                                         std::free);
  return text ? text.get() : plain;
}

std::string short_name(std::string_view function) {
  constexpr std::size_t kComfortable = 72;
  constexpr std::pair<std::string_view, std::string_view> kAbbreviations[] = {
      {"::_V1::", "::"},
      {"::__cxx11::", "::"},
      {"[abi:cxx11]", ""},
      {"(anonymous namespace)::", ""},
      {"std::basic_string<char, std::char_traits<char>, std::allocator<char> >", "std::string"}};
  std::string name(function);
  for (const auto& [from, to] : kAbbreviations) name = replaced(name, from, to);
  for (const std::string_view ellipsis : {"<...>", "(...)"}) {
    if (name.size() <= kComfortable) break;
    name = with_groups_replaced(name, [&](std::string_view group) {
      return group[0] == ellipsis[0] && group.size() > ellipsis.size() ? ellipsis : group;
    });
  }
  return name;
}

std::string kernel_type_name(const std::string& name) {
  constexpr std::string_view kOfType = "typeinfo name for ";
  if (!name.starts_with("_Z")) return name;
  const std::string plain = demangled(name);
  std::string_view type = std::string_view(plain).substr(plain.starts_with(kOfType) ? kOfType.size() : 0);
  // To round a range up, SYCL wraps the kernel: in one template if it has a name, and else in another, after the type
  // of its item and the number of its dimensions.
  if (type.starts_with("sycl::_V1::detail::__pf_kernel_wrapper<") && type.ends_with('>')) {
    type.remove_prefix(type.find('<') + 1);
    type.remove_suffix(1);
  } else if (const std::size_t item_ends = type.find(">, ");
             type.starts_with("sycl::_V1::detail::RoundedRangeKernel") && type.ends_with('>') &&
             item_ends < type.size() - std::string_view(">, 1, >").size()) {
    type.remove_prefix(item_ends + std::string_view(">, 1, ").size());
    type.remove_suffix(1);
  }
  return std::string(trimmed(type));
}

std::string readable_kernel_name(const std::string& name) {
  return name.starts_with("_Z") ? short_name(kernel_type_name(name)) : name;
}

std::string bare_name(std::string_view function) {
  // Lambdas are numbered, and the numbers move when one is added.
  std::string name = with_groups_replaced(replaced(function, "(anonymous namespace)::", ""),
                                          [](std::string_view group) { return group[0] == '{' ? "{lambda}" : ""; });
  for (const char* qualifier : {" const", " volatile", " &&", " &"}) {
    if (name.ends_with(qualifier) || contains(name, std::string(qualifier) + "::")) {
      name = replaced(name, qualifier, "");
    }
  }
  // What precedes the last space is the return type of a template.
  name = std::string(trimmed(replaced(name, "operator ", "operator_")));
  return name.substr(name.rfind(' ') + 1);
}

}  // namespace zeleak
