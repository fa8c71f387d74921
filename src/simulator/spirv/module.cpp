#include "simulator/spirv/module.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <unordered_set>

namespace zesim::spirv {
namespace {

constexpr std::size_t kHeaderWords = 5;
// The specification's limit. It leaves room for the ids that a pass adds.
constexpr Id kMostIds = 4'194'303;

// Of an opcode that is newer than the headers, only the first operand tells: it is a type if there is a result.
Instruction instruction_from(spv::Op op, std::span<const std::uint32_t> words, const std::unordered_set<Id>& types) {
  bool has_result = false;
  bool has_type = false;
  spv::HasResultAndType(op, &has_result, &has_type);
  constexpr auto kFirstOfExtensions = static_cast<spv::Op>(4096);
  if (!has_result && op >= kFirstOfExtensions && op != spv::OpLoopControlINTEL && words.size() >= 2) {
    has_result = has_type = types.contains(words.front());
  }
  const std::size_t taken = (has_type ? 1U : 0U) + (has_result ? 1U : 0U);
  if (words.size() < taken || std::ranges::count(words.first(taken), 0U) != 0) {
    throw Unsupported("an instruction lacks its result");
  }
  const auto rest = words.subspan(taken);
  return {op, has_type ? words[0] : 0, has_result ? words[taken - 1] : 0, {rest.begin(), rest.end()}};
}

void append_words(Words& words, const Instruction& instruction) {
  const std::size_t start = words.size();
  words.push_back(instruction.op);
  if (instruction.type != 0) words.push_back(instruction.type);
  if (instruction.result != 0) words.push_back(instruction.result);
  words.insert(words.end(), instruction.operands.begin(), instruction.operands.end());
  if (words.size() - start > spv::OpCodeMask) throw Unsupported("an instruction is too long");
  words[start] |= static_cast<std::uint32_t>(words.size() - start) << spv::WordCountShift;
}

std::uint64_t round_up(std::uint64_t size, std::uint64_t alignment) {
  return (size + alignment - 1) / alignment * alignment;
}

}  // namespace

std::string Instruction::text_at(std::size_t first) const {
  const auto* start = reinterpret_cast<const char*>(&operands.at(first));
  return {start, strnlen(start, (operands.size() - first) * sizeof(std::uint32_t))};
}

Words words_of(std::string_view text) {
  Words words(text.size() / sizeof(std::uint32_t) + 1);
  text.copy(reinterpret_cast<char*>(words.data()), text.size());
  return words;
}

Module::Module(std::string_view bytes) {
  Words words(bytes.size() / sizeof(std::uint32_t));
  bytes.copy(reinterpret_cast<char*>(words.data()), words.size() * sizeof(std::uint32_t));
  if (words.size() < kHeaderWords || words[0] != spv::MagicNumber || words[3] > kMostIds) {
    throw Unsupported("it is not SPIR-V");
  }
  version = words[1];
  generator = words[2];
  bound = words[3];

  std::unordered_set<Id> types;
  Function* open = nullptr;
  for (auto rest = std::span(words).subspan(kHeaderWords); !rest.empty();) {
    const std::size_t length = rest.front() >> spv::WordCountShift;
    if (length == 0 || length > rest.size()) throw Unsupported("an instruction is cut off");
    Instruction next =
        instruction_from(static_cast<spv::Op>(rest.front() & spv::OpCodeMask), rest.subspan(1, length - 1), types);
    rest = rest.subspan(length);
    if (next.result >= bound) throw Unsupported("an id is beyond the bound");
    if (next.op >= spv::OpTypeVoid && next.op <= spv::OpTypePipe) types.insert(next.result);

    if (next.op == spv::OpFunction) {
      open = &functions.emplace_back(Function{std::move(next)});
    } else if (open == nullptr) {
      globals.push_back(std::move(next));
    } else if (next.op == spv::OpFunctionEnd) {
      open = nullptr;
    } else if (next.op == spv::OpFunctionParameter) {
      open->parameters.push_back(std::move(next));
    } else if (next.op == spv::OpLabel || !open->body.empty()) {  // only a line can stand before the first label
      open->body.push_back(std::move(next));
    }
  }
}

std::string Module::bytes() const {
  Words words{spv::MagicNumber, version, generator, bound, 0};
  for (const Instruction& each : globals) append_words(words, each);
  for (const Function& function : functions) {
    append_words(words, function.head);
    for (const Instruction& each : function.parameters) append_words(words, each);
    for (const Instruction& each : function.body) append_words(words, each);
    append_words(words, {spv::OpFunctionEnd});
  }
  return {reinterpret_cast<const char*>(words.data()), words.size() * sizeof(std::uint32_t)};
}

Index::Index(const Module& module) {
  const auto define = [&](const Instruction& instruction) {
    if (instruction.result != 0 && !definitions_.emplace(instruction.result, &instruction).second) {
      throw Unsupported("an id is defined twice");
    }
  };
  for (const Instruction& each : module.globals) {
    define(each);
    if (each.result != 0) globals_[each.result] = &each;
    if (each.op == spv::OpName) names_[each[0]] = &each;
    if (each.op == spv::OpDecorate) decorations_[each[0]].push_back(&each);
    if (each.op == spv::OpGroupDecorate) {
      const std::vector<const Instruction*> group = decorations_[each[0]];
      for (const Id target : std::span(each.operands).subspan(1)) {
        if (target != each[0]) std::ranges::copy(group, std::back_inserter(decorations_[target]));
      }
    }
    // A type comes after those that it is made of, so none of this recurses.
    if (each.op == spv::OpTypeForwardPointer) layouts_[each[0]] = {sizeof(void*), sizeof(void*)};
    if (each.op >= spv::OpTypeBool && each.op <= spv::OpTypePointer) layouts_[each.result] = layout_from(each);
  }
  for (const Function& function : module.functions) {
    functions_[function.head.result] = &function;
    define(function.head);
    std::ranges::for_each(function.parameters, define);
    std::ranges::for_each(function.body, define);
  }
}

const Instruction* Index::decoration(Id id, spv::Decoration which, std::optional<std::uint32_t> argument) const {
  const auto all = decorations_.find(id);
  if (all == decorations_.end()) return nullptr;
  const auto found = std::ranges::find_if(all->second, [&](const Instruction* each) {
    return (*each)[1] == static_cast<std::uint32_t>(which) && (!argument || (*each)[2] == *argument);
  });
  return found == all->second.end() ? nullptr : *found;
}

std::optional<Linkage> Index::linkage(Id id) const {
  const Instruction* found = decoration(id, spv::DecorationLinkageAttributes);
  if (found == nullptr) return std::nullopt;
  return Linkage{found->text_at(2), found->operands.back() == spv::LinkageTypeImport};
}

std::string Index::name(Id id) const {
  if (const auto linked = linkage(id)) return linked->name;
  const auto named = names_.find(id);
  return named == names_.end() ? "" : named->second->text_at(1);
}

std::optional<std::uint64_t> Index::constant(Id id) const {
  const Instruction& value = (*this)[id];
  if (value.op == spv::OpConstantNull) return 0;
  if (value.op != spv::OpConstant) return std::nullopt;
  return value[0] | (value.operands.size() > 1 ? std::uint64_t{value[1]} << 32 : 0);
}

const Instruction* Index::pointer_type_of(Id value) const {
  const auto found = definitions_.find(value);
  if (found == definitions_.end() || found->second->op == spv::OpFunction) return nullptr;
  const auto type = globals_.find(found->second->type);
  return type != globals_.end() && type->second->op == spv::OpTypePointer ? type->second : nullptr;
}

const Index::Layout& Index::layout(Id type) const {
  static const Layout kUnknown;
  const auto found = layouts_.find(type);
  return found == layouts_.end() ? kUnknown : found->second;
}

Index::Layout Index::layout_from(const Instruction& type) const {
  const auto scalar = [](std::uint64_t size) { return Layout{size, std::max<std::uint64_t>(size, 1)}; };
  switch (type.op) {
    case spv::OpTypeBool:
      return scalar(1);
    case spv::OpTypeInt:
    case spv::OpTypeFloat:
      return scalar(type[0] / 8);
    case spv::OpTypeVector:
      return scalar(layout(type[0]).size * std::bit_ceil(std::uint64_t{type[1]}));
    case spv::OpTypeArray:
      return {layout(type[0]).size * (defines(type[1]) ? constant(type[1]).value_or(0) : 0), layout(type[0]).alignment};
    case spv::OpTypeStruct: {
      const bool is_packed = decoration(type.result, spv::DecorationCPacked) != nullptr;
      Layout whole;
      for (const Id member : type.operands) {
        const std::uint64_t alignment = is_packed ? 1 : layout(member).alignment;
        whole.size = whole.offsets.emplace_back(round_up(whole.size, alignment)) + layout(member).size;
        whole.alignment = std::max(whole.alignment, alignment);
      }
      whole.size = round_up(whole.size, whole.alignment);
      return whole;
    }
    case spv::OpTypePointer:
    case spv::OpTypeImage:
    case spv::OpTypeSampler:
    case spv::OpTypeSampledImage:
      return scalar(sizeof(void*));
    default:
      return {};
  }
}

}  // namespace zesim::spirv
