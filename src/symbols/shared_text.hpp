// Text that is stored once for the whole process, however many frames have it. Only the command uses it, on one thread.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace zeleak {

class SharedText {
 public:
  SharedText() = default;
  // NOLINTBEGIN(*-explicit-*): it stands in for a string
  SharedText(std::string_view text);
  SharedText(const std::string& text) : SharedText(std::string_view(text)) {}
  SharedText(const char* text) : SharedText(std::string_view(text)) {}
  operator std::string_view() const { return str(); }
  // NOLINTEND(*-explicit-*)

  // The reference stays valid for ever.
  [[nodiscard]] const std::string& str() const;
  // Equal for equal text, in this process.
  [[nodiscard]] std::uint32_t number() const { return number_; }

  [[nodiscard]] bool empty() const { return number_ == 0; }
  [[nodiscard]] bool starts_with(std::string_view start) const { return str().starts_with(start); }
  bool operator==(const SharedText&) const = default;

 private:
  std::uint32_t number_ = 0;
};

}  // namespace zeleak
