#include "data/corpus/pairing.h"

#include <algorithm>

#include "base/error.h"
#include "data/tokenizer/tokenizer.h"

namespace kronika::data {

PairMaker::PairMaker(const Tokenizer& tokenizer, int length)
    : continues_word_(tokenizer.continues_word()), ends_sentence_(tokenizer.size()), room_(length - 3) {
  require<UsageError>(length >= kShortestLength, "pairs of segments need samples of {} tokens or more",
                      kShortestLength);
  for (int32_t id = 0; id < tokenizer.size(); ++id) {
    const std::string text = tokenizer.decode({&id, 1});
    ends_sentence_[id] = text.ends_with('.') || text.ends_with('!') || text.ends_with('?');
  }
}

size_t PairMaker::choose_start(std::span<const int32_t> text, size_t last, Random random) const {
  std::vector<size_t> words;
  std::vector<size_t> sentences;
  for (size_t place = 1; place <= last; ++place) {
    if (!continues_word_[text[place]]) (ends_sentence_[text[place - 1]] ? sentences : words).push_back(place);
  }
  const std::vector<size_t>& starts = sentences.empty() ? words : sentences;
  return starts.empty() ? 0 : starts[random.below(starts.size())];
}

SegmentPair PairMaker::make(std::span<const int32_t> sample, std::span<const int32_t> other, Random random) const {
  enum class Draw { cut, swap, other_start };
  const auto text = sample.subspan(1, std::min(sample.size() - 2, room_));
  size_t cut = choose_start(text, std::max<size_t>(text.size(), 1) - 1, random.at(Draw::cut));
  if (cut == 0) cut = (text.size() + 1) / 2;
  auto second = text.subspan(cut);

  SegmentPair pair{.ids = {sample.front()},
                   .second_start = static_cast<int>(cut) + 2,
                   .is_random = second.empty() || random.at(Draw::swap).below(2) == 1};
  if (pair.is_random) {  // of the same length, which then tells nothing
    const auto source = other.subspan(1, other.size() - 2);
    const size_t length = std::min(std::max<size_t>(second.size(), 1), source.size());
    second = source.subspan(choose_start(source, source.size() - length, random.at(Draw::other_start)), length);
  }
  for (const auto segment : {text.first(cut), second}) {
    pair.ids.insert(pair.ids.end(), segment.begin(), segment.end());
    pair.ids.push_back(sample.back());
  }
  return pair;
}

}  // namespace kronika::data
