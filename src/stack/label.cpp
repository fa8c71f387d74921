#include "stack/label.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <array>

namespace zeleak::stack {
namespace {

[[gnu::tls_model("initial-exec")]] constinit thread_local std::array<char, Label::kLongest + 1> own_label{};

// A sequence lock: the count is odd while the text changes. All accesses are in one order for all threads.
constinit std::array<std::atomic<char>, Label::kLongest + 1> main_label{};
constinit std::atomic<unsigned> main_changes = 0;

}  // namespace

void Label::set(std::string_view text) noexcept {
  const std::size_t size = text.copy(own_label.data(), kLongest);
  own_label[size] = '\0';
  if (syscall(SYS_gettid) == getpid()) {
    main_changes |= 1;
    for (std::size_t i = 0; i <= size; ++i) main_label[i] = own_label[i];
    ++main_changes;
  }
  ++version_;
}

std::optional<std::string> Label::current() {
  std::string text = own_label.data();
  if (!text.empty()) return text;
  const unsigned before = main_changes;
  for (const char letter : main_label) {
    if (letter == '\0') break;
    text += letter;
  }
  return before % 2 == 0 && before == main_changes ? std::optional(text) : std::nullopt;
}

}  // namespace zeleak::stack
