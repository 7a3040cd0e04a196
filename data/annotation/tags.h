#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "data/annotation/document.h"

namespace kronika::data {

enum class TagScheme { iob1, iob2, bioes, bilou };
std::string_view name_of(TagScheme scheme);

/// BILOU's `L` and `U` are `end` and `single`.
enum class TagRole { outside, begin, inside, end, single };

struct Tag {
  TagRole role = TagRole::outside;
  std::string_view label;  // a view of the parsed text
};

/// Reads `O`, or one of `BIESLU`, a hyphen and a label; nothing if the text is neither.
std::optional<Tag> parse_tag(std::string_view text);

struct TaggedSpan {
  Range words;  // indices of tags
  std::string_view label;
  bool opened = true;  // by `B`, `S` or `U`
  bool closed = true;  // by `E`, `L`, `S` or `U`
};

/// The entities of one sentence as conlleval reads them, which serves every scheme: a tag that cannot continue the
/// entity before it starts a new one.
std::vector<TaggedSpan> decode_tags(std::span<const Tag> tags);

/// One step of `decode_tags`, for words in rising order; those left out are outside.
void append_tag(std::vector<TaggedSpan>& spans, size_t word, Tag tag);

/// A tag for each of `length` words. The spans must be in order and must not overlap.
std::vector<std::string> encode_tags(std::span<const TaggedSpan> spans, size_t length, TagScheme scheme);

/// The entities of a sentence of a segmented document, with words counted from the sentence's first.
std::vector<TaggedSpan> sentence_spans(const Document& document, size_t sentence);

}  // namespace kronika::data
