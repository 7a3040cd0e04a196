#include "data/corpus/cleaning/language.h"

#include <unicode/uchar.h>

#include <algorithm>
#include <cmath>

#include "data/corpus/cleaning/page.h"
#include "data/tokenizer/unicode.h"

namespace kronika::data {
namespace {

/// In lower case, with one space for each run of anything else.
std::u16string letters_of(std::string_view text) {
  std::u16string letters = u"  ";
  const std::string whole = composed(text);
  for (std::string_view rest = whole; !rest.empty();) {
    const auto [code, bytes] = first_character(rest);
    const auto letter = is_letter(code) ? static_cast<char16_t>(u_tolower(static_cast<UChar32>(code))) : u' ';
    if (letter != u' ' || letters.back() != u' ') letters += letter;
    rest.remove_prefix(bytes);
  }
  return letters;
}

uint64_t run_key(std::u16string_view run) {
  uint64_t key = 1;
  for (const char16_t letter : run) key = key << 16 | letter;
  return key;
}

}  // namespace

double character_entropy(std::string_view text) {
  std::unordered_map<char32_t, double> counts;
  double total = 0;
  for (; !text.empty(); text.remove_prefix(first_character(text).bytes), ++total) ++counts[first_character(text).code];
  double bits = 0;
  for (const auto& [code, count] : counts) bits -= count / total * std::log2(count / total);
  return bits;
}

LanguageSample::LanguageSample(const Path& path) {
  constexpr size_t kMaxBytes = 4 << 20;
  constexpr int kLeastLetters = 500;
  std::string text;
  Notes notes;
  FileWalk walk;
  walk.piece_bytes = kMaxBytes;
  walk.wanted = [&](const CorpusFile& file) {
    return text.size() < kMaxBytes && (file.named || !is_image(file.relative));
  };
  walk.walk(path, [&](CorpusFile&& file) {
    if (text.size() >= kMaxBytes) return;
    file.load();
    for (const CorpusPage& page : read_corpus_pages(file, std::nullopt, notes)) text += page.paragraphs() + "\n";
  });
  notes.log();
  const std::u16string letters = letters_of(text);
  for (size_t end = 1; end <= letters.size(); ++end) {
    for (size_t size = 1; size <= std::min<size_t>(end, 3); ++size) {
      ++counts_[run_key(std::u16string_view(letters).substr(end - size, size))];
    }
  }
  letters_ = static_cast<int>(letters.size());
  own_gain_ = gain(letters, 1);
  require(letters_ >= kLeastLetters && own_gain_ > 0,
          "{}: too little text to know a language by; give a few pages of it", path.string());
}

double LanguageSample::gain(std::u16string_view letters, int left_out) const {
  constexpr double kWeight = 10;  // of the shorter run's estimate, as a count
  const auto count = [&](size_t begin, size_t size) {
    const auto found = counts_.find(run_key(letters.substr(begin, size)));
    return found == counts_.end() ? 0.0 : std::max(found->second - left_out, 0);
  };
  double sum = 0;
  for (size_t at = 2; at < letters.size(); ++at) {
    const double alone = (count(at, 1) + 0.1) / letters_;
    const double after_one = (count(at - 1, 2) + kWeight * alone) / (count(at - 1, 1) + kWeight);
    const double after_two = (count(at - 2, 3) + kWeight * after_one) / (count(at - 2, 2) + kWeight);
    sum += std::max(std::log(after_two / alone), -2.0);  // a misread letter costs no more than that
  }
  return sum / static_cast<double>(std::max<size_t>(letters.size() - 2, 1));
}

double LanguageSample::likeness(std::string_view text) const { return gain(letters_of(text), 0) / own_gain_; }

}  // namespace kronika::data
