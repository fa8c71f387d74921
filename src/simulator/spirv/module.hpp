// A SPIR-V module as a list of instructions. Those that nothing here knows pass through as they are.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#define SPV_ENABLE_UTILITY_CODE
#include <spirv/unified1/spirv.hpp>

namespace zesim::spirv {

using Id = std::uint32_t;
using Words = std::vector<std::uint32_t>;

// The module is not well-formed, or has something that a pass cannot handle. Like std::out_of_range, which a missing
// operand or definition gives, it is a std::logic_error.
struct Unsupported : std::logic_error {
  using std::logic_error::logic_error;
};

struct Instruction {
  spv::Op op = spv::OpNop;
  Id type = 0;
  Id result = 0;
  Words operands;  // those after the type and the result

  [[nodiscard]] std::uint32_t operator[](std::size_t index) const { return operands.at(index); }
  [[nodiscard]] std::string text_at(std::size_t first) const;
};

Words words_of(std::string_view text);

struct Function {
  Instruction head;  // its type is that of the return value
  std::vector<Instruction> parameters;
  std::vector<Instruction> body;  // from the first label on; empty if it is imported
};

struct Module {
  // Throws Unsupported.
  explicit Module(std::string_view bytes);
  [[nodiscard]] std::string bytes() const;

  Id new_id() { return bound++; }

  std::uint32_t version = 0;
  std::uint32_t generator = 0;
  Id bound = 0;
  std::vector<Instruction> globals;  // all that stands outside functions
  std::vector<Function> functions;
};

struct Linkage {
  std::string name;
  bool is_import = false;
};

// Answers questions about a module, which must not change meanwhile. Each throws for an id that is not defined.
class Index {
 public:
  explicit Index(const Module& module);

  [[nodiscard]] const Instruction& operator[](Id id) const { return *definitions_.at(id); }
  [[nodiscard]] bool defines(Id id) const { return definitions_.contains(id); }
  [[nodiscard]] const Function& function(Id id) const { return *functions_.at(id); }
  [[nodiscard]] bool is_global(Id id) const { return globals_.contains(id); }
  // The first with this decoration and, if it is given, this first argument. Operand 2 is that argument.
  [[nodiscard]] const Instruction* decoration(Id id, spv::Decoration which,
                                              std::optional<std::uint32_t> argument = {}) const;
  [[nodiscard]] std::optional<Linkage> linkage(Id id) const;
  // The name that it is linked by, or else the one for debuggers, or none.
  [[nodiscard]] std::string name(Id id) const;
  // The value of an integer constant. A specialization constant has none yet.
  [[nodiscard]] std::optional<std::uint64_t> constant(Id id) const;
  // The type of this value if it is a pointer, or null. Its operands are the storage class and the pointee.
  [[nodiscard]] const Instruction* pointer_type_of(Id value) const;

  struct Layout {
    std::uint64_t size = 0;  // 0 if it is not known
    std::uint64_t alignment = 1;
    std::vector<std::uint64_t> offsets;  // of a struct's members
  };
  [[nodiscard]] const Layout& layout(Id type) const;

 private:
  [[nodiscard]] Layout layout_from(const Instruction& type) const;

  std::unordered_map<Id, const Instruction*> definitions_;
  std::unordered_map<Id, const Instruction*> globals_;
  std::unordered_map<Id, const Function*> functions_;
  std::unordered_map<Id, std::vector<const Instruction*>> decorations_;
  std::unordered_map<Id, const Instruction*> names_;
  std::unordered_map<Id, Layout> layouts_;
};

}  // namespace zesim::spirv
