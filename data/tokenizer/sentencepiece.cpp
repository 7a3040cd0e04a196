// The numbers of fields and types are those of sentencepiece_model.proto.
#include "data/tokenizer/sentencepiece.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <tuple>

#include "base/error.h"
#include "base/lines.h"

namespace kronika::data {
namespace {

void require_whole_model(bool intact) { require(intact, "this is not a SentencePiece model, or it is cut short"); }

/// Steps through the fields of a protocol buffer.
class Fields {
 public:
  explicit Fields(std::string_view message) : rest_(message) {}

  bool next() {
    enum WireType : uint8_t { kVarint = 0, kFixed64 = 1, kBytes = 2, kFixed32 = 5 };
    if (rest_.empty()) return false;
    const uint64_t key = varint();
    const uint64_t type = key & 7;
    require_whole_model(type == kVarint || type == kFixed64 || type == kBytes || type == kFixed32);
    number = key >> 3;
    value = type == kVarint ? varint() : 0;
    bytes = take(type == kBytes ? varint() : type == kFixed64 ? 8 : type == kFixed32 ? 4 : 0);
    return true;
  }

  uint64_t number = 0;
  uint64_t value = 0;
  std::string_view bytes;

 private:
  std::string_view take(uint64_t size) {
    require_whole_model(size <= rest_.size());
    return std::exchange(rest_, rest_.substr(size)).substr(0, size);
  }

  uint64_t varint() {
    uint64_t result = 0;
    for (int shift = 0;; shift += 7) {
      require_whole_model(shift < 64);
      const auto byte = static_cast<uint8_t>(take(1).front());
      result |= uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) return result;
    }
  }

  std::string_view rest_;
};

enum PieceType : uint8_t { kNormal = 1, kUnknown = 2, kControl = 3, kUserDefined = 4 };

struct Piece {
  std::string_view text;
  float score = 0;
  uint64_t type = kNormal;
};

Piece read_piece(std::string_view message) {
  Piece piece;
  for (Fields field(message); field.next();) {
    if (field.number == 1) piece.text = field.bytes;
    if (field.number == 2 && field.bytes.size() == sizeof piece.score) {
      std::memcpy(&piece.score, field.bytes.data(), sizeof piece.score);
    }
    if (field.number == 3) piece.type = field.value;
  }
  require_whole_model(!piece.text.empty() && is_utf8(piece.text) && std::isfinite(piece.score));
  return piece;
}

void refuse_if(bool unsupported, std::string_view setting) {
  require(!unsupported, "the SentencePiece setting {} is not supported", setting);
}

ModelKind read_trainer(std::string_view message) {
  ModelKind kind = ModelKind::unigram;
  for (Fields field(message); field.next();) {
    if (field.number == 3) {
      refuse_if(field.value != 1 && field.value != 2, field.value == 3 ? "model_type=word" : "model_type=char");
      if (field.value == 2) kind = ModelKind::character_bpe;
    }
    refuse_if(field.number == 22 && field.value == 0, "split_by_whitespace=false");
    refuse_if(field.number == 24 && field.value != 0, "treat_whitespace_as_suffix");
    refuse_if(field.number == 35 && field.value != 0, "byte_fallback");
  }
  return kind;
}

std::vector<NormalizerStep> read_normalizer(std::string_view message) {
  std::string_view rules;
  for (Fields field(message); field.next();) {
    if (field.number == 2) rules = field.bytes;
    refuse_if(field.number == 3 && field.value == 0, "add_dummy_prefix=false");
    refuse_if(field.number == 4 && field.value == 0, "remove_extra_whitespaces=false");
  }
  if (rules.empty()) return {};
  return {{.kind = NormalizerStep::Kind::precompiled, .content = std::string(rules)}};
}

/// fairseq's four special tokens come first and its mask last. XLM-R drops SentencePiece's own three; CamemBERT keeps
/// them and leaves fairseq's begin and end unused.
void lay_out(std::vector<Piece>& pieces, PieceLayout layout) {
  const auto is = [&](size_t index, uint64_t type) { return index < pieces.size() && pieces[index].type == type; };
  require(is(0, kUnknown) && is(1, kControl) && is(2, kControl), "the pieces do not start with <unk>, <s> and </s>");
  const auto special = [](std::string_view text, float score = 0) { return Piece{text, score, kControl}; };
  if (layout == PieceLayout::xlm_roberta) {
    pieces.erase(pieces.begin(), pieces.begin() + 3);
    pieces.insert(pieces.begin(), {special("<s>"), special("<pad>"), special("</s>"), special("<unk>")});
  } else {
    pieces.front() = special("<unk>NOTUSED", -100);
    pieces.insert(pieces.begin(), {special("<s>NOTUSED"), special("<pad>"), special("</s>NOTUSED"), special("<unk>")});
  }
  pieces.push_back(special("<mask>"));
}

/// SentencePiece joins the neighbours that make the best piece, so every way to cut a piece in two is a merge.
void derive_merges(std::span<const Piece> pieces, ModelDefinition& model) {
  constexpr size_t kLongestPiece = 96;  // bytes; the merges of a piece grow with its square
  std::vector<const Piece*> ranked;
  for (const Piece& piece : pieces) {
    if (piece.type == kNormal) ranked.push_back(&piece);
  }
  std::ranges::stable_sort(ranked, std::greater(), &Piece::score);
  for (const Piece* piece : ranked) {
    const std::string_view text = piece->text;
    require(text.size() <= kLongestPiece, "a piece is longer than {} bytes", kLongestPiece);
    for (size_t cut = text.size() - 1; cut > 0; --cut) {
      if (!model.vocabulary.contains(text.substr(0, cut)) || !model.vocabulary.contains(text.substr(cut))) continue;
      model.merges.emplace_back(text.substr(0, cut), text.substr(cut));
    }
  }
}

}  // namespace

TokenizerDefinition read_sentencepiece(std::string_view bytes, PieceLayout layout) {
  TokenizerDefinition definition{
      .pre_tokenizer = {{.kind = SplitStep::Kind::whitespace_split}, {.kind = SplitStep::Kind::metaspace}}};
  ModelDefinition& model = definition.model;
  std::vector<Piece> pieces;
  bool has_trainer = false;
  bool has_normalizer = false;
  for (Fields field(bytes); field.next();) {
    if (field.number == 1) pieces.push_back(read_piece(field.bytes));
    if (field.number == 2) model.kind = read_trainer(field.bytes);
    if (field.number == 3) definition.normalizer = read_normalizer(field.bytes);
    has_trainer |= field.number == 2;
    has_normalizer |= field.number == 3;
  }
  require_whole_model(has_trainer && has_normalizer);
  lay_out(pieces, layout);

  model.vocabulary.reserve(pieces.size());
  for (int32_t id = 0; id < std::ssize(pieces); ++id) {
    const Piece& piece = pieces[id];
    model.vocabulary.add(std::string(piece.text), id);
    if (model.kind == ModelKind::unigram) model.scores.push_back(piece.score);
    if (piece.type != kControl && piece.type != kUserDefined) continue;
    definition.added_tokens.push_back(
        {.content = std::string(piece.text), .id = id, .special = piece.type == kControl});
  }
  definition.added_tokens.back().lstrip = layout == PieceLayout::camembert;
  if (model.kind == ModelKind::character_bpe) {
    model.fuse_unknown = true;
    derive_merges(pieces, model);
  }
  return definition;
}

}  // namespace kronika::data
