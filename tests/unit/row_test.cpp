// Where a row finds its arguments, and which rows may take the fast path.
#include <gtest/gtest.h>

#include <array>
#include <numeric>
#include <utility>
#include <vector>

#include "api/catalogue.hpp"
#include "api/row_words.hpp"

namespace zeleak {
namespace {

using W = std::uint64_t;

std::vector<W> received;

template <std::size_t... kIndexes>
W receive(decltype(kIndexes)... arguments) {
  received = {arguments...};
  return sizeof...(arguments);
}

template <std::size_t... kIndexes>
void expect_all_to_arrive(std::index_sequence<kIndexes...> /*indexes*/) {
  const Function row = row_words::uses({(static_cast<void>(kIndexes), row_words::u64)...});
  std::array<W, arch::kFirstStackWord + arch::kMaxStackWords> words{};
  std::vector<W> sent(row.arity);
  std::iota(sent.begin(), sent.end(), 100);
  for (std::size_t i = 0; i < sent.size(); ++i) words.at(static_cast<std::size_t>(row.arguments[i].word)) = sent[i];
  EXPECT_EQ(arch::call(reinterpret_cast<void*>(&receive<kIndexes...>), row.stack_words, words.data()), sent.size());
  EXPECT_EQ(received, sent);
}

TEST(Rows, ForwardEveryNumberOfArguments) {
  []<std::size_t... kCounts>(std::index_sequence<kCounts...> /*counts*/) {
    (expect_all_to_arrive(std::make_index_sequence<kCounts + 1>()), ...);
  }
  (std::make_index_sequence<kMaxArguments>());
}

TEST(Rows, PutAStructOnTheStackWholeAndGoOnWithTheRegisters) {
  using row_words::pair, row_words::ptr, row_words::blob;
  const Function row = row_words::uses({ptr, ptr, ptr, ptr, ptr, pair, ptr, blob, ptr});
  std::vector<int> places;
  for (const Argument& argument : std::span(row.arguments, row.arity)) places.push_back(argument.word);
  EXPECT_EQ(places, (std::vector{0, 1, 2, 3, 4, 8, 5, 10, 18}));
  EXPECT_EQ(row.stack_words, 11);
}

TEST(Rows, ArePlainOnlyWithWhatTheShortWayKnows) {
  for (const auto name : {"zeEventCreate", "zeEventDestroy", "zeFenceCreate", "zeCommandListAppendBarrier"}) {
    EXPECT_TRUE(row_of(function_named(name).value()).is_plain) << name;
  }
  for (const auto name : {"zeMemAllocDevice", "zeMemFree", "zeKernelCreate", "zetMetricQueryCreate", "zeInit"}) {
    EXPECT_FALSE(row_of(function_named(name).value()).is_plain) << name;
  }
  const auto is_plain = [](const Function& row) { return row.named({}, "zeLater", true).is_plain; };
  Function later = row_words::releases(Kind::event);
  EXPECT_TRUE(is_plain(later));
  EXPECT_FALSE(is_plain(later.in(Layer::sycl)));
  later.features |= 1 << 7;
  EXPECT_FALSE(is_plain(later));
  EXPECT_FALSE(is_plain(row_words::releases(Kind::event, {row_words::value, {static_cast<Meaning>(200)}})));
}

}  // namespace
}  // namespace zeleak
