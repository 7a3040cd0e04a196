// Every pair knows the places where it occurs and every place knows its pair, so a merge costs its occurrences alone,
// however long the words are. All the pairs that a merge creates hold its new token, so they are found by the other
// token's id, without hashing, and their counts only fall afterwards.
#include "data/tokenizer/bpe_trainer.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/unordered/unordered_flat_map.hpp>
#include <map>
#include <queue>
#include <tuple>

#include "base/error.h"
#include "base/log.h"
#include "base/progress.h"
#include "data/tokenizer/byte_alphabet.h"
#include "data/tokenizer/unicode.h"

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

/// Appends the ids of a word's bytes or characters; none, to leave the word out.
using Spell = std::function<void(std::string_view, std::vector<int32_t>&)>;

class Merger {
 public:
  Merger(const std::vector<WordCount>& words, const Spell& spell, int vocabulary_size)
      : ending_with_new_(vocabulary_size, kNone), starting_with_new_(vocabulary_size, kNone) {
    size_t bytes = 0;
    for (const WordCount& entry : words) bytes += entry.word.size();
    // Each byte gives rise to three pairs at most.
    require(bytes <= INT32_MAX / 3, "the corpus has over {} MB of distinct words; train the tokenizer on a part of it",
            INT32_MAX / 3 / 1'000'000);
    symbols_.reserve(bytes);
    boost::unordered_flat_map<uint64_t, int32_t> pair_of_ids;
    std::vector<int32_t> ids;
    for (const auto& [word, count] : words) {
      ids.clear();
      spell(word, ids);
      for (size_t i = 0; i < ids.size(); ++i) {
        const auto place = static_cast<int32_t>(symbols_.size());
        symbols_.push_back({ids[i], i > 0 ? place - 1 : kNone, i + 1 < ids.size() ? place + 1 : kNone, kNone, count});
        if (i == 0) continue;
        const uint64_t both = static_cast<uint64_t>(ids[i - 1]) << 32 | ids[i];
        join_pair(place - 1, pair_of_ids.try_emplace(both, kNone).first->second);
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

int32_t add_token(std::string token, Vocabulary& vocabulary) {
  const auto id = static_cast<int32_t>(vocabulary.entries().size());
  vocabulary.add(std::move(token), id);
  return id;
}

void add_special_tokens(const std::array<const char*, 5>& names, TokenizerDefinition& definition) {
  for (const char* name : names) {
    definition.added_tokens.push_back({.content = name, .id = add_token(name, definition.model.vocabulary)});
  }
}

/// Grows a vocabulary of single bytes or characters.
void learn_merges(std::vector<WordCount> words, const Spell& spell, int vocabulary_size, ModelDefinition& model) {
  require(vocabulary_size >= kSmallestVocabularySize && vocabulary_size <= kMaxVocabularySize,
          "a vocabulary has {} to {} tokens", kSmallestVocabularySize, kMaxVocabularySize);
  Progress progress("merging", vocabulary_size);
  Merger merger(std::exchange(words, {}), spell, vocabulary_size);
  for (auto id = static_cast<int32_t>(model.vocabulary.entries().size()); id < vocabulary_size; ++id) {
    const std::optional<Candidate> merged = merger.merge_best(id);
    if (!merged) break;
    const std::string& left = model.vocabulary.entries()[merged->left].token;
    const std::string& right = model.vocabulary.entries()[merged->right].token;
    const bool is_wordpiece = model.kind == ModelKind::wordpiece;
    if (!is_wordpiece) model.merges.emplace_back(left, right);
    add_token(left + right.substr(is_wordpiece ? model.continuation.size() : 0), model.vocabulary);
    progress.update(id + 1, fmt::format("{} tokens", id + 1));
  }
}

/// The `most` commonest, in the order of their codes.
std::vector<char32_t> common_characters(const std::vector<WordCount>& words, size_t most) {
  boost::unordered_flat_map<char32_t, int64_t> counts;
  for (const auto& [word, count] : words) {
    for (std::string_view rest = word; !rest.empty(); rest.remove_prefix(first_character(rest).bytes)) {
      counts[first_character(rest).code] += count;
    }
  }
  std::vector<char32_t> codes;
  codes.reserve(counts.size());
  for (const auto& [code, count] : counts) codes.push_back(code);
  if (codes.size() > most) {
    log_warning(
        "the {} rarest characters get no token, so words with them are unknown; raise --vocab-size to keep them",
        codes.size() - most);
    std::ranges::sort(codes, {}, [&](char32_t code) { return std::pair(-counts.at(code), code); });
    codes.resize(most);
  }
  std::ranges::sort(codes);
  return codes;
}

}  // namespace

TokenizerDefinition learn_bpe(std::vector<WordCount> words, int vocabulary_size) {
  TokenizerDefinition definition{.special = {.begin = 0, .end = 2, .padding = 1, .unknown = 3, .mask = 4}};
  add_special_tokens({"<s>", "<pad>", "</s>", "<unk>", "<mask>"}, definition);
  definition.added_tokens[definition.special.mask].lstrip = true;

  std::map<std::string, uint8_t> alphabet;
  for (int byte = 0; byte < 256; ++byte) alphabet[spell_bytes(std::string(1, static_cast<char>(byte)))] = byte;
  std::array<int32_t, 256> id_of_byte{};
  for (const auto& [spelling, byte] : alphabet) id_of_byte[byte] = add_token(spelling, definition.model.vocabulary);
  const auto spell = [&](std::string_view word, std::vector<int32_t>& ids) {
    for (const unsigned char byte : word) ids.push_back(id_of_byte[byte]);
  };
  learn_merges(std::move(words), spell, vocabulary_size, definition.model);
  return definition;
}

TokenizerDefinition cased_wordpiece() {
  return {.normalizer = {{.kind = NormalizerStep::Kind::bert}},
          .pre_tokenizer = {{.kind = SplitStep::Kind::bert}},
          .model = {.kind = ModelKind::wordpiece}};
}

TokenizerDefinition learn_wordpiece(std::vector<WordCount> words, int vocabulary_size) {
  TokenizerDefinition definition = cased_wordpiece();
  ModelDefinition& model = definition.model;
  definition.special = {.begin = 2, .end = 3, .padding = 0, .unknown = 1, .mask = 4};
  add_special_tokens({"[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"}, definition);

  boost::unordered_flat_map<char32_t, int32_t> id_of_character;  // the next id adds "##", unless it always stands alone
  for (const char32_t code : common_characters(words, (vocabulary_size - definition.added_tokens.size()) / 4)) {
    std::string character;
    append_character(code, character);
    id_of_character[code] = add_token(character, model.vocabulary);
    if (!is_punctuation(code) && !is_chinese(code)) add_token(model.continuation + character, model.vocabulary);
  }
  const auto spell = [&](std::string_view word, std::vector<int32_t>& ids) {
    for (; !word.empty(); word.remove_prefix(first_character(word).bytes)) {
      const auto found = id_of_character.find(first_character(word).code);
      if (found == id_of_character.end() || ids.size() == model.longest_word) return ids.clear();
      ids.push_back(found->second + (ids.empty() ? 0 : 1));
    }
  };
  learn_merges(std::move(words), spell, vocabulary_size, model);
  return definition;
}

}  // namespace kronika::data
