#include "symbols/shared_text.hpp"

#include <deque>
#include <unordered_map>

namespace zeleak {
namespace {

struct TextPool {
  std::deque<std::string> texts{""};                                     // by number
  std::unordered_map<std::string_view, std::uint32_t> numbers{{"", 0}};  // the keys point into `texts`
};

TextPool& text_pool() {
  static TextPool pool;
  return pool;
}

}  // namespace

SharedText::SharedText(std::string_view text) {
  auto& [texts, numbers] = text_pool();
  auto known = numbers.find(text);
  if (known == numbers.end()) {
    const auto number = static_cast<std::uint32_t>(texts.size());
    known = numbers.emplace(texts.emplace_back(text), number).first;
  }
  number_ = known->second;
}

const std::string& SharedText::str() const { return text_pool().texts[number_]; }

}  // namespace zeleak
