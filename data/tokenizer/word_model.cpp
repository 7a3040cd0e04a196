#include "data/tokenizer/word_model.h"

#include <algorithm>
#include <boost/container/small_vector.hpp>

#include "data/tokenizer/unicode.h"

namespace kronika::data {
namespace {

/// Takes the longest token again and again. A word in which that fails anywhere is unknown as a whole.
class WordPiece : public WordModel {
 public:
  WordPiece(const ModelDefinition& definition, int32_t unknown, std::vector<bool> barred)
      : definition_(definition), unknown_(unknown), barred_(std::move(barred)) {}

  size_t encode(std::string_view word, std::span<int32_t> ids, std::span<uint32_t> ends) const override {
    const size_t count = count_characters(word) <= definition_.longest_word ? match(word, ids, ends) : 0;
    if (count > 0) return count;
    ids[0] = unknown_;
    if (!ends.empty()) ends[0] = word.size();
    return 1;
  }

 private:
  size_t match(std::string_view word, std::span<int32_t> ids, std::span<uint32_t> ends) const {
    size_t count = 0;
    for (size_t at = 0; at < word.size(); ++count) {
      size_t longest = 0;
      const std::string_view lead = at > 0 ? definition_.continuation : std::string_view();
      definition_.vocabulary.for_each_prefix(lead, word.substr(at), [&](size_t bytes, int32_t id) {
        if (barred_[id]) return;
        longest = bytes;
        ids[count] = id;
      });
      if (longest == 0) return 0;
      at += longest;
      if (!ends.empty()) ends[count] = at;
    }
    return count;
  }

  const ModelDefinition& definition_;
  int32_t unknown_;
  std::vector<bool> barred_;
};

/// Finds the likeliest tokens by Viterbi's algorithm. A run of unknown characters is one token.
class Unigram : public WordModel {
 public:
  Unigram(const ModelDefinition& definition, int32_t unknown, std::vector<bool> barred)
      : definition_(definition),
        unknown_(unknown),
        unknown_score_(std::ranges::min(definition.scores) - kUnknownPenalty),
        barred_(std::move(barred)) {}

  size_t encode(std::string_view word, std::span<int32_t> ids, std::span<uint32_t> ends) const override {
    boost::container::small_vector<Path, 64> best(word.size() + 1);  // by the byte at which it ends
    for (size_t at = 0; at < word.size();) {
      const auto offer = [&](size_t bytes, int32_t id, double score) {
        const Path path{best[at].score + score, static_cast<uint32_t>(bytes), id};
        if (Path& rival = best[at + bytes]; rival.last_bytes == 0 || path.score > rival.score) rival = path;
      };
      const size_t character = first_character(word.substr(at)).bytes;
      bool is_known = false;
      definition_.vocabulary.for_each_prefix({}, word.substr(at), [&](size_t bytes, int32_t id) {
        if (barred_[id]) return;
        offer(bytes, id, definition_.scores[id]);
        is_known |= bytes == character;
      });
      if (!is_known) offer(character, unknown_, unknown_score_);
      at += character;
    }

    size_t count = 0;
    for (size_t end = word.size(); end > 0; end -= best[end].last_bytes) {
      if (best[end].last_id == unknown_ && count > 0 && ids[count - 1] == unknown_) continue;
      if (!ends.empty()) ends[count] = end;
      ids[count++] = best[end].last_id;
    }
    std::ranges::reverse(ids.first(count));
    if (!ends.empty()) std::ranges::reverse(ends.first(count));
    return count;
  }

 private:
  static constexpr double kUnknownPenalty = 10;

  struct Path {
    double score = 0;
    uint32_t last_bytes = 0;
    int32_t last_id = 0;
  };

  const ModelDefinition& definition_;
  int32_t unknown_;
  double unknown_score_;
  std::vector<bool> barred_;
};

}  // namespace

std::unique_ptr<WordModel> make_wordpiece(const ModelDefinition& definition, int32_t unknown,
                                          std::vector<bool> barred) {
  return std::make_unique<WordPiece>(definition, unknown, std::move(barred));
}

std::unique_ptr<WordModel> make_unigram(const ModelDefinition& definition, int32_t unknown, std::vector<bool> barred) {
  return std::make_unique<Unigram>(definition, unknown, std::move(barred));
}

}  // namespace kronika::data
