// An input is a folder: each file is a line "@@NAME" and the bytes up to the next such line.
#include <algorithm>
#include <array>

#include "base/error.h"
#include "data/tokenizer/text_encoder.h"
#include "tests/fuzz/target.h"

namespace kronika::fuzz {
namespace {

constexpr std::array kNames{"tokenizer.json",
                            "tokenizer_config.json",
                            "vocab.json",
                            "merges.txt",
                            "vocab.txt",
                            "config.json",
                            "added_tokens.json",
                            "sentencepiece.bpe.model",
                            "special_tokens_map.json"};

/// A trie whose one rule turns the byte 1 into "b".
constexpr std::string_view kCharacterMap{"\x10\0\0\0\0\0\0\0\x01\x0D\0\0\0\0\0\x80\0\0\0\0b\0", 22};

std::string file(const std::string& name, const std::string& content) { return "\n@@" + name + "\n" + content; }

std::string field(int number, std::string_view bytes) {
  return std::string{static_cast<char>(number << 3 | 2), static_cast<char>(bytes.size())}.append(bytes);
}

std::string pieces(const char* trainer) {
  std::string model = field(1, field(1, "<unk>") + "\x18\x02");
  for (const char* text : {"<s>", "</s>"}) model += field(1, field(1, text) + "\x18\x03");
  for (const char* text : {"▁a", "ab", "▁", "a", "b"}) model += field(1, field(1, text) + "\x15\x01\x02\x03\xC0");
  return file("sentencepiece.bpe.model", model + field(2, trainer) + field(3, field(2, kCharacterMap)));
}

}  // namespace

std::vector<std::string> seeds() {
  const std::string vocabulary = R"({"<s>":0,"<pad>":1,"</s>":2,"<unk>":3,"<mask>":4,"a":5,"b":6,"ab":7,"Ġ":8})";
  return {
      file("vocab.json", vocabulary) + file("merges.txt", "#version: 0.2\na b\n") +
          file("added_tokens.json", R"({"b a":9})") + file("special_tokens_map.json", R"({"bos_token":"<s>"})"),
      file("vocab.txt", "[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\na\n##b\nAb\n") +
          file("tokenizer_config.json", R"({"do_lower_case":true,"added_tokens_decoder":{"8":{"content":"Ž"}}})"),
      pieces("\x18\x01") + file("config.json", R"({"model_type":"xlm-roberta"})"),
      pieces("\x18\x02") + file("config.json", R"({"model_type":"camembert"})"),
      file("tokenizer.json", R"({"normalizer":{"type":"NFD"},"pre_tokenizer":{"type":"ByteLevel"},
        "post_processor":{"type":"RobertaProcessing","cls":["<s>",0],"sep":["</s>",2],"trim_offsets":true},
        "added_tokens":[{"id":9,"content":" ","lstrip":true,"rstrip":true,"single_word":false,"normalized":true}],
        "model":{"type":"BPE","merges":[["a","b"]],"vocab":)" +
                                 vocabulary + "}}"),
      file("tokenizer.json", R"({"normalizer":{"type":"BertNormalizer"},"pre_tokenizer":{"type":"Whitespace"},
        "model":{"continuing_subword_prefix":"","max_input_chars_per_word":9,"vocab":)" +
                                 vocabulary + "}}"),
      file("tokenizer.json", R"({"normalizer":{"type":"Sequence","normalizers":[{"type":"NFKC"},{"type":"StripAccents"},
        {"type":"Precompiled","precompiled_charsmap":"EAAAAAAAAAABDQAAAAAAgAAAAABiAA=="},
        {"type":"Strip","strip_left":true,"strip_right":true},{"type":"Replace","pattern":{"String":"a"},"content":"ab"},
        {"type":"Replace","pattern":{"Regex":" {2,}"},"content":"▁"}]},
        "pre_tokenizer":{"type":"Metaspace","replacement":"▁","split":false},"model":{"unk_id":3,
        "vocab":[["<s>",0],["<pad>",0],["</s>",0],["<unk>",0],["<mask>",0],["a",-1.5],["▁a",-2],["ab",-3]]}})")};
}

void read(std::string_view input, const Path& scratch) {
  for (const char* name : kNames) {
    std::filesystem::remove(scratch / name);
    const std::string heading = file(name, "");
    if (input.find(heading) == std::string_view::npos) continue;
    const std::string_view rest = input.substr(input.find(heading) + heading.size());
    File::create(scratch / name).write(rest.substr(0, rest.find("\n@@")));
  }
  const data::Tokenizer tokenizer = data::Tokenizer::load(scratch);
  const std::string_view text = " ab  a\x01\tAb<s> <mask>  b a Ž r\u030C ﬁ漢\u00AD▁😀 ";
  const std::vector<int32_t> ids = tokenizer.encode(text);
  const auto tokens = data::TextEncoder(tokenizer, data::SpecialText::token, 2).place(text);
  if (!std::ranges::equal(ids, tokens, {}, {}, &data::PlacedToken::id)) std::abort();
  if (std::ranges::any_of(ids, [&](int32_t id) { return id < 0 || id >= tokenizer.size(); })) std::abort();
  tokenizer.decode(ids);
  tokenizer.continues_word();
  tokenizer.fingerprint();
}

}  // namespace kronika::fuzz
