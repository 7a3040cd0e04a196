#include "ner/passage.h"

#include <algorithm>

#include "data/tokenizer/unicode.h"

namespace kronika::ner {
namespace {

constexpr size_t kMaxWordTokens = 32;
constexpr size_t kJoinedTokens = 128;

size_t room_of(const Scheme& scheme) { return scheme.max_length - 2; }

}  // namespace

Passage::Passage(const data::Document& document, data::WordEncoder& encoder, const Scheme& scheme)
    : document_(&document) {
  const size_t most = std::min(kMaxWordTokens, room_of(scheme) / 2);
  std::map<size_t, std::string> spellings;
  if (auto whole = data::with_whole_words(document)) {
    joined_ = std::make_unique<data::Document>(std::move(whole->document));
    document_ = joined_.get();
    spellings = std::move(whole->spellings);
  }
  starts_.reserve(document_->words.size() + 1);
  for (size_t word = 0; word < document_->words.size(); ++word) {
    const auto spelling = spellings.find(word);
    encoder.encode(data::composed(spelling == spellings.end() ? document_->word(word) : spelling->second), ids_);
    ids_.resize(std::min(ids_.size(), starts_.back() + most));
    starts_.push_back(ids_.size());
  }
}

size_t Passage::reach_back(size_t from, size_t tokens, size_t limit) const {
  const size_t least = starts_[from] - std::min(tokens, starts_[from]);
  return std::lower_bound(&starts_[limit], &starts_[from], least) - starts_.data();
}

size_t Passage::reach_on(size_t from, size_t tokens, size_t limit) const {
  return std::upper_bound(&starts_[from], &starts_[limit] + 1, starts_[from] + tokens) - starts_.data() - 1;
}

void Passage::cut(Range unit, Range surroundings, const Scheme& scheme, std::vector<Window>& windows) const {
  const size_t room = room_of(scheme);
  const bool whole = token_count(unit) <= room;
  const size_t side = whole ? scheme.context : room;
  for (size_t first = unit.begin; first < unit.end; first = windows.back().core.end) {
    // The core of a long sentence takes half of the window, or less if the spans that start in it need the room.
    const size_t farthest = reach_on(first, room, unit.end);
    const auto span_end = [&](size_t core_end) { return std::min(unit.end, core_end + scheme.head.span_widths - 1); };
    size_t core_end = whole ? unit.end : reach_on(first, room / 2, unit.end);
    while (core_end > first + 1 && span_end(core_end) > farthest) --core_end;
    const size_t selected_end = std::min(span_end(core_end), farthest);

    const size_t spare = room - token_count({first, selected_end});
    const size_t begin = reach_back(first, std::min(side, spare / 2), surroundings.begin);
    const size_t end = reach_on(selected_end, std::min(side, spare - token_count({begin, first})), surroundings.end);
    windows.push_back({{begin, end}, {first, core_end}, selected_end});
  }
}

std::vector<Window> Passage::windows(Range sentences, const Scheme& scheme, bool join) const {
  const bool with_context = scheme.context > 0 && document_->consecutive;
  const size_t joined_tokens = join && with_context ? std::min(kJoinedTokens, room_of(scheme) / 2) : 0;
  std::vector<Window> result;
  for (size_t next = sentences.begin; next < sentences.end;) {
    Range unit = document_->sentences[next++];
    while (next < sentences.end && token_count({unit.begin, document_->sentences[next].end}) <= joined_tokens) {
      unit.end = document_->sentences[next++].end;
    }
    cut(unit, with_context ? Range{0, document_->words.size()} : unit, scheme, result);
  }
  return result;
}

void Passage::add(const Window& window, int32_t begin_id, int32_t end_id, Random noise, nn::Batch& batch) const {
  const auto seen = std::span(ids_).subspan(starts_[window.seen.begin], token_count(window.seen));
  std::vector<int32_t> ids(seen.size() + 2, end_id);
  ids.front() = begin_id;
  std::ranges::copy(seen, ids.begin() + 1);
  batch.add(ids, noise);
}

}  // namespace kronika::ner
