// The numbers are those of the SPIR-V specification, section 3.
#include "spirv.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <stdexcept>
#include <unordered_map>

namespace zesim::spirv {
namespace {

constexpr std::string_view kMagic = "\x03\x02\x23\x07";
constexpr std::size_t kHeaderWords = 5;

enum Op : std::uint16_t {
  kEntryPoint = 15,
  kExecutionMode = 16,
  kTypeBool = 20,
  kTypeInt = 21,
  kTypeFloat = 22,
  kTypeVector = 23,
  kTypeImage = 25,
  kTypeSampler = 26,
  kTypeSampledImage = 27,
  kTypeArray = 28,
  kTypeStruct = 30,
  kTypePointer = 32,
  kTypeForwardPointer = 39,
  kConstant = 43,
  kSpecConstantTrue = 48,
  kSpecConstantFalse = 49,
  kSpecConstant = 50,
  kFunction = 54,
  kFunctionParameter = 55,
  kVariable = 59,
  kDecorate = 71,
  kGroupDecorate = 74,
};

constexpr std::uint32_t kSpecId = 1;
constexpr std::uint32_t kPacked = 10;
constexpr std::uint32_t kParameterAttribute = 38;
constexpr std::uint32_t kByValue = 2;
constexpr std::uint32_t kLinkage = 41;
constexpr std::uint32_t kImport = 1;
constexpr std::uint32_t kHostAccess = 6188;
constexpr std::uint32_t kEarlierHostAccess = 6147;
constexpr std::uint32_t kLocalSize = 17;
constexpr std::uint32_t kSubgroupSize = 35;
constexpr std::uint32_t kWorkgroupStorage = 4;
constexpr std::uint32_t kCrossWorkgroupStorage = 5;

// The operands of one instruction. Reading past them throws.
using Operands = std::vector<std::uint32_t>;

std::string text_at(const Operands& operands, std::size_t first) {
  const auto* start = reinterpret_cast<const char*>(&operands.at(first));
  return {start, strnlen(start, (operands.size() - first) * sizeof(std::uint32_t))};
}

std::size_t round_up(std::size_t size, std::size_t alignment) { return (size + alignment - 1) / alignment * alignment; }

struct Type {
  Parameter as_parameter;
  std::size_t alignment = 1;
  bool is_byte_array = false;
  std::uint32_t pointee = 0;
};

struct Decorations {
  std::optional<std::uint32_t> spec_id;
  bool is_packed = false;
  bool is_by_value = false;
  std::vector<std::string> names;
};

class Reader {
 public:
  void take(std::uint32_t op, const Operands& operands) {
    switch (op) {
      case kEntryPoint:
        kernels_[operands.at(1)] = &found.kernels[text_at(operands, 2)];
        break;
      case kExecutionMode:
        take_mode(*kernels_.at(operands.at(0)), operands);
        break;
      case kDecorate:
        decorate(decorations_[operands.at(0)], operands);
        break;
      case kGroupDecorate:
        for (std::size_t i = 1; i < operands.size(); ++i) {
          decorations_[operands[i]].is_by_value |= decorations_[operands[0]].is_by_value;
        }
        break;
      case kConstant:
        constants_[operands.at(1)] = operands.at(2);
        break;
      case kSpecConstantTrue:
      case kSpecConstantFalse:
      case kSpecConstant:
        if (const auto id = decorations_[operands.at(1)].spec_id) found.constant_sizes[*id] = size_of(operands[0]);
        break;
      case kVariable:
        if (operands.at(2) != kCrossWorkgroupStorage) break;
        for (const std::string& name : decorations_[operands[1]].names) {
          found.variable_sizes[name] = size_of(types_[operands[0]].pointee);
        }
        break;
      case kFunction:
        current_ = kernels_.contains(operands.at(1)) ? kernels_[operands[1]] : nullptr;
        break;
      case kFunctionParameter:
        if (current_ != nullptr) {
          const std::uint32_t type =
              decorations_[operands.at(1)].is_by_value ? types_[operands[0]].pointee : operands[0];
          current_->parameters.push_back(types_[type].as_parameter);
        }
        break;
      default:
        if (op >= kTypeBool && op <= kTypeForwardPointer) types_[operands.at(0)] = type_from(op, operands);
    }
  }

  Interface found;

 private:
  static void take_mode(Kernel& kernel, const Operands& operands) {
    if (operands.at(1) == kLocalSize) kernel.required_group_size = {operands.at(2), operands.at(3), operands.at(4)};
    if (operands[1] == kSubgroupSize) kernel.required_sub_group_size = operands.at(2);
  }

  void decorate(Decorations& target, const Operands& operands) {
    const std::uint32_t decoration = operands.at(1);
    if (decoration == kSpecId) target.spec_id = operands.at(2);
    if (decoration == kPacked) target.is_packed = true;
    if (decoration == kParameterAttribute && operands.at(2) == kByValue) target.is_by_value = true;
    if (decoration == kHostAccess || decoration == kEarlierHostAccess) target.names.push_back(text_at(operands, 3));
    if (decoration != kLinkage) return;
    const std::string& name = target.names.emplace_back(text_at(operands, 2));
    if (operands.back() != kImport) {
      found.exports.insert(name);
    } else if (name.find("__spirv_") == std::string::npos && !name.starts_with("llvm.")) {
      found.imports.insert(name);
    }
  }

  std::size_t size_of(std::uint32_t type) { return types_[type].as_parameter.size; }

  static Type scalar(std::size_t size, Parameter::Form form = Parameter::Form::value) {
    return {{form, size}, std::max<std::size_t>(size, 1)};
  }

  Type structure(const Operands& operands) {
    Type type;
    std::size_t& size = type.as_parameter.size;
    for (std::size_t i = 1; i < operands.size(); ++i) {
      const Type& member = types_[operands[i]];
      const std::size_t alignment = decorations_[operands[0]].is_packed ? 1 : member.alignment;
      size = round_up(size, alignment);
      if (!member.is_byte_array) type.as_parameter.members.push_back({size, member.as_parameter.size});
      size += member.as_parameter.size;
      type.alignment = std::max(type.alignment, alignment);
    }
    size = round_up(size, type.alignment);
    return type;
  }

  Type type_from(std::uint32_t op, const Operands& operands) {
    using Form = Parameter::Form;
    switch (op) {
      case kTypeBool:
        return scalar(1);
      case kTypeInt:
      case kTypeFloat:
        return scalar(operands.at(1) / 8);
      case kTypeVector:
        return scalar(size_of(operands.at(1)) * std::bit_ceil(std::size_t{operands.at(2)}));
      case kTypeArray: {
        const std::size_t element = size_of(operands.at(1));
        return {{Form::value, element * constants_[operands.at(2)]}, types_[operands[1]].alignment, element == 1};
      }
      case kTypeStruct:
        return structure(operands);
      case kTypeForwardPointer:
      case kTypePointer: {
        Type pointer = scalar(sizeof(void*), operands.at(1) == kWorkgroupStorage ? Form::local_memory : Form::pointer);
        if (op == kTypePointer) pointer.pointee = operands.at(2);
        return pointer;
      }
      case kTypeImage:
      case kTypeSampler:
      case kTypeSampledImage:
        return scalar(sizeof(void*), Form::image_or_sampler);
      default:
        return {};
    }
  }

  std::unordered_map<std::uint32_t, Kernel*> kernels_;
  std::unordered_map<std::uint32_t, Decorations> decorations_;
  std::unordered_map<std::uint32_t, Type> types_;
  std::unordered_map<std::uint32_t, std::size_t> constants_;
  Kernel* current_ = nullptr;
};

}  // namespace

std::optional<Interface> read(std::string_view bytes) {
  std::vector<std::uint32_t> words(bytes.size() / sizeof(std::uint32_t));
  if (!bytes.starts_with(kMagic) || words.size() < kHeaderWords) return std::nullopt;
  std::memcpy(words.data(), bytes.data(), words.size() * sizeof(std::uint32_t));
  Reader reader;
  Operands operands;
  try {
    for (std::size_t at = kHeaderWords; at < words.size(); at += operands.size() + 1) {
      const std::size_t length = words[at] >> 16;
      if (length == 0 || length > words.size() - at) return std::nullopt;
      operands.assign(words.data() + at + 1, words.data() + at + length);
      reader.take(words[at] & 0xffff, operands);
    }
  } catch (const std::out_of_range&) {
    return std::nullopt;
  }
  return std::move(reader.found);
}

}  // namespace zesim::spirv
