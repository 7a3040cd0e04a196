#pragma once

#include <bitset>
#include <boost/unordered/unordered_flat_map.hpp>
#include <deque>

#include "data/corpus/cleaning/page.h"

namespace kronika::data {

/// A page with what the search for repeated lines needs, which any thread can work out.
struct KeyedPage {
  using Shape = std::bitset<512>;
  struct Key {
    uint64_t hash = 0;  // of the letters in lower case, so that page numbers and dates make no difference
    uint32_t letters = 0;
    bool at_edge = false;  // among the page's first or last four lines
    bool counts = false;   // as a vote: once on a page, and a bare number only as its first or last line
    Shape trigrams;
  };

  explicit KeyedPage(CorpusPage given);

  CorpusPage page;
  std::vector<Key> keys;
  size_t bytes = 0;
};

/// Finds headers, footers and stamps by looking at the pages before and after each one, so it needs one pass and little
/// memory. A line is one if
///
/// - it is at the page's edge, as it is four times in five where it occurs, and on 5 of the 21 nearest pages, or if
///   it has 20 letters, on 5 of the 401 nearest;
/// - it has 20 letters and is anywhere on four fifths of the 21 nearest pages;
/// - or it is at the edge and looks like a long line just found, as when OCR misreads a stamp.
///
/// With 3 or 4 pages in all, it must be on every one. A page keeps its lines if over half would go: it is a form.
class RepeatedLines {
 public:
  /// Gets each page, in order, with a mark for each line that is repeated.
  using Sink = std::function<void(CorpusPage&&, const std::vector<bool>&)>;

  explicit RepeatedLines(Sink sink) : sink_(std::move(sink)) {}
  void add(KeyedPage page);
  void finish();

 private:
  struct Votes {
    int pages = 0;
    int edges = 0;
  };
  /// The votes of the pages [begin, end).
  struct Window {
    size_t begin = 0;
    size_t end = 0;
    boost::unordered_flat_map<uint64_t, Votes> votes;

    Votes of(uint64_t hash) const;
    int size() const { return static_cast<int>(end - begin); }
  };
  void slide(Window& window, size_t begin, size_t end);
  bool is_repeated(const KeyedPage::Key& key);
  void release_next();

  Sink sink_;
  std::deque<KeyedPage> pages_;  // from `first_`; those before `next_` have only their keys left
  size_t first_ = 0;
  size_t next_ = 0;
  size_t bytes_before_ = 0;  // of the pages before and from `next_`
  size_t bytes_after_ = 0;
  Window near_;
  Window far_;
  std::deque<KeyedPage::Key> found_;
};

}  // namespace kronika::data
