#include "data/corpus/cleaning/repeats.h"

#include <unicode/uchar.h>

#include <algorithm>
#include <bit>

#include "data/tokenizer/unicode.h"

namespace kronika::data {
namespace {

constexpr size_t kEdgeLines = 4;
constexpr size_t kLongestLineBytes = 400;
constexpr uint32_t kLongLetters = 20;
constexpr int kLeastPages = 5;
constexpr size_t kNearPages = 10;
constexpr size_t kFarPages = 200;
/// On each side, for documents as long as books.
constexpr size_t kWindowBytes = 8 << 20;

KeyedPage::Key key_of(std::string_view text, bool at_edge) {
  static const CharacterTable<char32_t> kLetters([](char32_t code) {
    return is_letter(code) ? static_cast<char32_t>(u_tolower(static_cast<UChar32>(code))) : U'\0';
  });
  constexpr uint64_t kOdd = 0x9E3779B97F4A7C15;
  KeyedPage::Key key{.at_edge = at_edge};
  uint64_t trigram = 0;
  while (!text.empty()) {
    const auto lead = static_cast<unsigned char>(text.front());
    const Character character = lead < 0x80 ? Character{lead, 1} : first_character(text);
    text.remove_prefix(character.bytes);
    const char32_t letter = kLetters[character.code];
    if (letter == 0) continue;
    ++key.letters;
    key.hash = (std::rotl(key.hash, 5) ^ letter) * kOdd;
    trigram = trigram << 22 | letter;
    if (at_edge) key.trigrams.set(trigram * kOdd >> 55);
  }
  return key;
}

}  // namespace

KeyedPage::KeyedPage(CorpusPage given) : page(std::move(given)), keys(page.lines.size()) {
  boost::unordered_flat_map<uint64_t, size_t> first_with;
  first_with.reserve(keys.size());
  const auto count = static_cast<size_t>(
      std::ranges::count_if(page.lines, [](const PrintedLine& line) { return !line.text.empty(); }));
  for (size_t index = 0, place = 0; index < keys.size(); ++index) {
    const std::string& text = page.lines[index].text;
    bytes += text.size() + sizeof(Key) + sizeof(PrintedLine);
    if (text.empty()) continue;
    const size_t depth = std::min(place, count - 1 - place);
    ++place;
    if (text.size() > kLongestLineBytes) continue;
    Key& key = keys[index] = key_of(text, depth < kEdgeLines);
    if (key.letters == 0) {
      // A page number, and not a year.
      key.counts = key.at_edge =
          depth == 0 && std::ranges::count_if(text, [](char byte) { return byte >= '0' && byte <= '9'; }) <= 3;
      if (!key.counts) continue;
    }
    const auto [first, is_first] = first_with.emplace(key.hash, index);
    key.counts = is_first;
    // What a page itself repeats, as a list does, is no header.
    if (!is_first && key.letters > 0) key.at_edge = keys[first->second].at_edge = keys[first->second].counts = false;
  }
}

RepeatedLines::Votes RepeatedLines::Window::of(uint64_t hash) const {
  const auto found = votes.find(hash);
  return found == votes.end() ? Votes() : found->second;
}

void RepeatedLines::slide(Window& window, size_t begin, size_t end) {
  const auto vote = [&](size_t page, int sign) {
    for (const KeyedPage::Key& key : pages_[page - first_].keys) {
      if (!key.counts) continue;
      Votes& votes = window.votes[key.hash];
      votes.edges += key.at_edge ? sign : 0;
      votes.pages += sign;
      if (votes.pages == 0) window.votes.erase(key.hash);
    }
  };
  while (window.end < end) vote(window.end++, 1);
  while (window.begin < begin) vote(window.begin++, -1);
}

bool RepeatedLines::is_repeated(const KeyedPage::Key& key) {
  const bool is_long = key.letters >= kLongLetters;
  if (!key.at_edge && !(is_long && key.counts)) return false;
  const int least = std::clamp(far_.size(), 3, kLeastPages);
  const Votes near = near_.of(key.hash);
  const Votes far = far_.of(key.hash);
  const bool at_edges = key.at_edge && 5 * far.edges >= 4 * far.pages && (is_long ? far : near).edges >= least;
  const bool everywhere = is_long && near.pages >= least && 5 * near.pages >= 4 * near_.size();
  if (!is_long || !key.at_edge) return at_edges || everywhere;
  if (!at_edges && !everywhere) {
    return std::ranges::any_of(found_, [&key](const KeyedPage::Key& known) {
      return 5 * (known.trigrams & key.trigrams).count() >= 3 * (known.trigrams | key.trigrams).count();
    });
  }
  constexpr size_t kRemembered = 16;
  if (std::ranges::find(found_, key.hash, &KeyedPage::Key::hash) == found_.end()) found_.push_back(key);
  if (found_.size() > kRemembered) found_.pop_front();
  return true;
}

void RepeatedLines::release_next() {
  const size_t end = first_ + pages_.size();
  size_t begin = first_;
  while (next_ - begin > kFarPages || bytes_before_ > kWindowBytes) bytes_before_ -= pages_[begin++ - first_].bytes;
  slide(far_, begin, end);
  slide(near_, std::max(begin, next_ - std::min(next_, kNearPages)), std::min(end, next_ + kNearPages + 1));
  for (; first_ < begin; ++first_) pages_.pop_front();

  KeyedPage& keyed = pages_[next_++ - first_];
  std::vector<bool> repeated;
  repeated.reserve(keyed.keys.size());
  for (const KeyedPage::Key& key : keyed.keys) repeated.push_back(is_repeated(key));
  const auto has_text = [](const PrintedLine& line) { return !line.text.empty(); };
  if (2 * std::ranges::count(repeated, true) > std::ranges::count_if(keyed.page.lines, has_text)) {
    repeated.assign(repeated.size(), false);
  }
  bytes_after_ -= keyed.bytes;
  bytes_before_ += keyed.bytes;
  sink_(std::exchange(keyed.page, {}), repeated);
}

void RepeatedLines::add(KeyedPage page) {
  bytes_after_ += page.bytes;
  pages_.push_back(std::move(page));
  while (first_ + pages_.size() - next_ > kFarPages || bytes_after_ > kWindowBytes) release_next();
}

void RepeatedLines::finish() {
  while (next_ < first_ + pages_.size()) release_next();
}

}  // namespace kronika::data
