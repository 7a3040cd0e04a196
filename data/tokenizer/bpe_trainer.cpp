// Every pair knows the places where it occurs and every place knows its pair, so a merge costs its occurrences alone,
// however long the words are. All the pairs that a merge creates hold its new token, so they are found by the other
// token's id, without hashing, and their counts only fall afterwards.
#include "data/tokenizer/bpe_trainer.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <queue>
#include <tuple>

#include "base/error.h"
#include "base/progress.h"
#include "data/tokenizer/byte_alphabet.h"

namespace kronika::data {
namespace {

constexpr int32_t kNone = -1;

/// One token within a distinct word.
struct Symbol {
  int32_t id;
  int32_t previous;
  int32_t next;
  int32_t pair;    // with the next symbol
  int64_t weight;  // how often the word occurs
};

struct Pair {
  int32_t left;
  int32_t right;
  int64_t count = 0;
  std::vector<int32_t> places;  // ascending; some may have passed to another pair
};

struct Candidate {
  int64_t count;
  int32_t left;
  int32_t right;
  int32_t pair;

  bool operator<(const Candidate& other) const {
    return std::tie(count, other.left, other.right) < std::tie(other.count, left, right);
  }
};

class Merger {
 public:
  Merger(const std::vector<WordCount>& words, const std::array<int32_t, 256>& id_of_byte, int vocabulary_size)
      : ending_with_new_(vocabulary_size, kNone), starting_with_new_(vocabulary_size, kNone) {
    size_t bytes = 0;
    for (const WordCount& entry : words) bytes += entry.word.size();
    // Each byte gives rise to three pairs at most.
    require(bytes <= INT32_MAX / 3, "the corpus has over {} MB of distinct words; train the tokenizer on a part of it",
            INT32_MAX / 3 / 1'000'000);
    symbols_.reserve(bytes);
    std::vector<int32_t> pair_of_bytes(1 << 16, kNone);
    for (const auto& [word, count] : words) {
      for (size_t i = 0; i < word.size(); ++i) {
        const auto place = static_cast<int32_t>(symbols_.size());
        const auto byte = static_cast<uint8_t>(word[i]);
        symbols_.push_back(
            {id_of_byte[byte], i > 0 ? place - 1 : kNone, i + 1 < word.size() ? place + 1 : kNone, kNone, count});
        if (i > 0) join_pair(place - 1, pair_of_bytes[static_cast<uint8_t>(word[i - 1]) << 8 | byte]);
      }
    }
    offer_new_pairs();
  }

  /// Replaces the most frequent pair by `new_id` and returns it; nothing if no pair is left.
  std::optional<Candidate> merge_best(int32_t new_id) {
    while (!queue_.empty()) {
      const Candidate best = queue_.top();
      queue_.pop();
      if (best.count == pairs_[best.pair].count) {
        merge(best.pair, new_id);
        return best;
      }
      offer(best.pair);
    }
    return std::nullopt;
  }

 private:
  void merge(int32_t pair, int32_t new_id) {
    constexpr size_t kLookAhead = 8;
    const std::vector<int32_t> places = std::move(pairs_[pair].places);
    for (size_t i = 0; i < places.size(); ++i) {
      if (i + kLookAhead < places.size()) __builtin_prefetch(&symbols_[places[i + kLookAhead]]);
      const int32_t place = places[i];
      Symbol& symbol = symbols_[place];
      if (symbol.pair != pair) continue;
      for (const int32_t touched : {symbol.previous, place, symbol.next}) leave_pair(touched);
      symbol.id = new_id;
      symbol.next = symbols_[symbol.next].next;
      if (symbol.previous != kNone) join_pair(symbol.previous, ending_with_new_[symbols_[symbol.previous].id]);
      if (symbol.next != kNone) {
        symbols_[symbol.next].previous = place;
        join_pair(place, starting_with_new_[symbols_[symbol.next].id]);
      }
    }
    offer_new_pairs();
  }

  void leave_pair(int32_t place) {
    if (place == kNone || symbols_[place].pair == kNone) return;
    pairs_[std::exchange(symbols_[place].pair, kNone)].count -= symbols_[place].weight;
  }

  /// `pair` remembers the index; one left from before the current merge does not count.
  void join_pair(int32_t place, int32_t& pair) {
    Symbol& symbol = symbols_[place];
    if (pair < first_new_pair_) {
      pair = static_cast<int32_t>(pairs_.size());
      pairs_.push_back({symbol.id, symbols_[symbol.next].id});
    }
    symbol.pair = pair;
    pairs_[pair].count += symbol.weight;
    pairs_[pair].places.push_back(place);
  }

  void offer(int32_t index) {
    Pair& pair = pairs_[index];
    if (pair.count > 0) {
      queue_.push({pair.count, pair.left, pair.right, index});
    } else {
      pair.places = std::vector<int32_t>();
    }
  }

  void offer_new_pairs() {
    while (first_new_pair_ < std::ssize(pairs_)) offer(first_new_pair_++);
  }

  std::vector<Symbol> symbols_;
  std::vector<Pair> pairs_;
  int32_t first_new_pair_ = 0;
  std::vector<int32_t> ending_with_new_;    // the pair (id, new token), by id
  std::vector<int32_t> starting_with_new_;  // the pair (new token, id), by id
  std::priority_queue<Candidate> queue_;    // a count here may be too high, never too low
};

}  // namespace

TokenizerDefinition learn_bpe(std::vector<WordCount> words, int vocabulary_size) {
  require(vocabulary_size >= kSmallestVocabularySize && vocabulary_size <= kMaxVocabularySize,
          "a vocabulary has {} to {} tokens", kSmallestVocabularySize, kMaxVocabularySize);
  TokenizerDefinition definition{.special = {.begin = 0, .end = 2, .padding = 1, .unknown = 3, .mask = 4}};
  std::vector<std::string> tokens;
  const auto next_id = [&] { return static_cast<int32_t>(tokens.size()); };
  for (const char* name : {"<s>", "<pad>", "</s>", "<unk>", "<mask>"}) {
    definition.added_tokens.push_back(
        {.content = name, .id = next_id(), .lstrip = next_id() == definition.special.mask});
    tokens.emplace_back(name);
  }

  std::map<std::string, uint8_t> alphabet;
  for (int byte = 0; byte < 256; ++byte) alphabet[spell_bytes(std::string(1, static_cast<char>(byte)))] = byte;
  std::array<int32_t, 256> id_of_byte{};
  for (const auto& [spelling, byte] : alphabet) {
    id_of_byte[byte] = next_id();
    tokens.push_back(spelling);
  }

  Progress progress("merging", vocabulary_size);
  Merger merger(std::exchange(words, {}), id_of_byte, vocabulary_size);
  while (next_id() < vocabulary_size) {
    const std::optional<Candidate> merged = merger.merge_best(next_id());
    if (!merged) break;
    definition.model.merges.emplace_back(tokens[merged->left], tokens[merged->right]);
    tokens.push_back(tokens[merged->left] + tokens[merged->right]);
    progress.update(next_id(), fmt::format("{} tokens", next_id()));
  }
  for (int32_t id = 0; id < next_id(); ++id) definition.model.vocabulary.add(std::move(tokens[id]), id);
  return definition;
}

}  // namespace kronika::data
