#include "simulator/spirv/debug_info.hpp"

#include <spirv/unified1/NonSemanticShaderDebugInfo100.h>

namespace zesim::spirv {
namespace {

// The instructions that both sets have, have the same numbers in both.
constexpr std::uint32_t kFunction = NonSemanticShaderDebugInfo100DebugFunction;
constexpr std::uint32_t kBlock = NonSemanticShaderDebugInfo100DebugLexicalBlock;
constexpr std::uint32_t kDiscriminator = NonSemanticShaderDebugInfo100DebugLexicalBlockDiscriminator;
constexpr std::uint32_t kInlinedAt = NonSemanticShaderDebugInfo100DebugInlinedAt;
constexpr std::uint32_t kSource = NonSemanticShaderDebugInfo100DebugSource;

// An OpExtInst starts with its set and its number in that.
constexpr std::size_t kFirst = 2;
// Scopes and inlining nest no deeper, unless the module is damaged and they form a circle.
constexpr int kDeepest = 256;

}  // namespace

DebugInfo::DebugInfo(const Module& module, const Index& index) : index_(index) {
  for (const Instruction& each : module.globals) {
    if (each.op != spv::OpExtInstImport) continue;
    const std::string name = each.text_at(0);
    if (name == "OpenCL.DebugInfo.100" || name == "SPIRV.debug") sets_[each.result] = Flavour::opencl;
    if (name == "NonSemantic.Shader.DebugInfo.100") sets_[each.result] = Flavour::non_semantic;
    if (name == "NonSemantic.Shader.DebugInfo.200") sets_[each.result] = Flavour::non_semantic_with_columns;
  }
}

bool DebugInfo::is_debug_info(const Instruction& instruction) const {
  return instruction.op == spv::OpLine || instruction.op == spv::OpNoLine ||
         (instruction.op == spv::OpExtInst && sets_.contains(instruction[0]));
}

void DebugInfo::follow(const Instruction& instruction) {
  if (instruction.op == spv::OpLabel) scope_ = inlined_at_ = file_ = line_ = 0;
  if (instruction.op == spv::OpNoLine) file_ = line_ = 0;
  if (instruction.op == spv::OpLine) {
    file_ = instruction[0];
    line_ = instruction[1];
  }
  if (instruction.op != spv::OpExtInst || !is_debug_info(instruction)) return;
  switch (instruction[1]) {
    case NonSemanticShaderDebugInfo100DebugScope:
      scope_ = instruction[kFirst];
      inlined_at_ = instruction.operands.size() > kFirst + 1 ? instruction[kFirst + 1] : 0;
      break;
    case NonSemanticShaderDebugInfo100DebugNoScope:
      scope_ = inlined_at_ = 0;
      break;
    case NonSemanticShaderDebugInfo100DebugLine:
      file_ = instruction[kFirst];
      line_ = number(instruction, kFirst + 1);
      break;
    case NonSemanticShaderDebugInfo100DebugNoLine:
      file_ = line_ = 0;
      break;
    default:
      break;
  }
}

std::shared_ptr<const Place> DebugInfo::place() {
  return scope_ == 0 && line_ == 0 ? nullptr : place_of(scope_, file_, line_, inlined_at_, 0);
}

const Instruction* DebugInfo::entry(Id id) const {
  return index_.defines(id) && index_[id].op == spv::OpExtInst && is_debug_info(index_[id]) ? &index_[id] : nullptr;
}

// One set has literals where the others have the ids of constants.
std::uint32_t DebugInfo::number(const Instruction& entry, std::size_t operand) const {
  if (sets_.at(entry[0]) == Flavour::opencl) return entry[operand];
  return static_cast<std::uint32_t>(index_.constant(entry[operand]).value_or(0));
}

// Takes a DebugSource too, for its file.
std::shared_ptr<const std::string> DebugInfo::text(Id string) {
  if (const Instruction* source = entry(string); source != nullptr && (*source)[1] == kSource) {
    string = (*source)[kFirst];
  }
  if (!index_.defines(string) || index_[string].op != spv::OpString || index_[string].text_at(0).empty()) {
    return nullptr;
  }
  auto& known = texts_[string];
  if (!known) known = std::make_shared<std::string>(index_[string].text_at(0));
  return known;
}

std::shared_ptr<const Place> DebugInfo::place_of(Id scope, Id file, std::uint32_t line, Id inlined_at, int depth) {
  auto& known = places_[{scope, file, line, inlined_at}];
  if (known) return known;
  Place place{.file = text(file), .line = line};
  const Instruction* around = entry(scope);
  for (int steps = 0; around != nullptr && steps < kDeepest; ++steps) {
    const Instruction& each = *around;
    if (each[1] == kFunction) {
      // Its name, type, source, line, column, parent and linkage name.
      place.function = text(each[kFirst + 6]) ? text(each[kFirst + 6]) : text(each[kFirst]);
      if (!place.file) place.file = text(each[kFirst + 2]);
    }
    if (each[1] != kBlock && each[1] != kDiscriminator) break;
    if (!place.file) place.file = text(each[kFirst]);
    around = entry(each[kFirst + (each[1] == kBlock ? 3 : 2)]);
  }
  if (const Instruction* call = entry(inlined_at); call != nullptr && (*call)[1] == kInlinedAt && depth < kDeepest) {
    const std::size_t scope_at = kFirst + (sets_.at((*call)[0]) == Flavour::non_semantic_with_columns ? 2 : 1);
    const Id outer = call->operands.size() > scope_at + 1 ? (*call)[scope_at + 1] : 0;
    place.inlined_at = place_of((*call)[scope_at], 0, number(*call, kFirst), outer, depth + 1);
  }
  return known = std::make_shared<Place>(std::move(place));
}

}  // namespace zesim::spirv
