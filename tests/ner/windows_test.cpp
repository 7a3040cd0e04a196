#include <gtest/gtest.h>

#include <algorithm>

#include "data/annotation/segment.h"
#include "ner/decoder.h"
#include "ner/highlight.h"
#include "ner/targets.h"
#include "tests/support/process.h"

namespace kronika::ner {

struct Windows : ::testing::Test {
  static data::Tokenizer make_tokenizer() {
    const testing::Scratch scratch;
    testing::run_kronika({"tokenizer", "train", testing::source_path("examples/demo/chronicle.txt"), "--vocab-size",
                          "400", "-o", scratch / "tok"});
    return data::Tokenizer::load(scratch / "tok");
  }

  /// Sentences of random lengths, one of them very long, with entities that nest if `nested`.
  static data::Document random_document(Random random, bool nested) {
    constexpr std::array kWords{"a", "obec", "Starosta", "Karadžić", "\u00ad", "1914", "nejneobhospodařovávatelnější"};
    data::Document document;
    for (int sentence = 0; sentence < 12; ++sentence) {
      const size_t first = document.words.size();
      const size_t end = first + (sentence == 5 ? 700 : 1 + random.at(sentence).below(25));
      for (size_t word = first; word < end; ++word) {
        const size_t begin = document.text.size();
        document.text += kWords[random.at(1000 + word).below(kWords.size())];
        document.words.push_back({begin, document.text.size()});
        document.text += ' ';
      }
      document.sentences.push_back({first, end});
      for (size_t word = first; word < end;) {
        const Random own = random.at(5000 + word);
        const Range words{word, std::min<size_t>(end, word + 1 + own.below(3))};
        if (own.at(0).below(2) == 0) {
          document.entities.push_back({document.bytes_of(words), own.at(1).below(2) == 0 ? "A" : "B"});
          if (nested) document.entities.push_back({document.bytes_of({words.end - 1, words.end}), "C"});
        }
        word = words.end;
      }
    }
    data::sort_entities(document.entities);
    return document;
  }

  /// The logits of a model that says exactly what `Targets` asks of it in this window.
  static Tensor perfect_logits(const Passage& passage, const Window& window, Range sentence, const Scheme& scheme) {
    const bool spans = scheme.head.kind == nn::Head::span;
    const int slots = spans ? 2 : 1;
    nn::Batch batch(0);
    passage.add(window, 0, 2, Random(0), batch);
    Targets(scheme, false, slots).select(passage, window, sentence, batch);
    const auto stream = Stream::open(Device::cpu);
    const Tensor targets = batch.upload(*stream).targets;
    Tensor logits = Tensor::host(DType::fp32, {targets.count() / slots, 8});
    std::ranges::fill(logits.span<float>(), -5.0F);
    for (int64_t i = 0; i < targets.count(); ++i) {
      const int32_t label = targets.data<int32_t>()[i] - (spans ? 1 : 0);
      if (label >= 0) logits.data<float>()[i / slots * 8 + label] = 5;
    }
    return logits;
  }

  data::Tokenizer tokenizer = make_tokenizer();
  data::WordEncoder encoder{tokenizer};
};

TEST_F(Windows, EveryWordIsInOneCoreAndNoWindowIsTooLong) {
  for (int seed = 0; seed < 60; ++seed) {
    const Random random(seed);
    data::Document document = random_document(random, false);
    document.consecutive = seed % 2 == 0;
    const Scheme scheme{.head = {.span_widths = 1 + static_cast<int>(random.at(1).below(9))},
                        .max_length = kMinWindowLength + static_cast<int>(random.at(2).below(seed < 30 ? 30 : 500)),
                        .context = static_cast<int>(random.at(3).below(3)) * 20};
    const Passage passage(document, encoder, scheme);
    size_t next = 0;
    for (const auto& [seen, core, selected_end] : passage.windows({0, 12}, scheme, seed % 4 < 2)) {
      ASSERT_EQ(core.begin, std::exchange(next, core.end));
      ASSERT_TRUE(seen.begin <= core.begin && core.begin < core.end && core.end <= selected_end &&
                  selected_end <= seen.end);
      ASSERT_LE(passage.token_count(seen) + 2, scheme.max_length);
      const auto inside = [&](Range sentence) { return sentence.begin <= seen.begin && seen.end <= sentence.end; };
      ASSERT_TRUE((document.consecutive && scheme.context > 0) || std::ranges::any_of(document.sentences, inside));
    }
    EXPECT_EQ(next, document.words.size());
  }
}

TEST_F(Windows, TargetsDecodeToTheirEntitiesAcrossWindowsWithEveryHead) {
  for (int seed = 0; seed < 12; ++seed) {
    const nn::Head head = seed % 2 == 0 ? nn::Head::softmax : nn::Head::span;
    const data::Document document = random_document(Random(seed), head == nn::Head::span);
    Scheme scheme = Scheme::for_labels(head, {"A", "B", "C"}, 3);
    scheme.max_length = seed < 6 ? 100 : 512;
    scheme.context = seed % 3 * 16;
    const Passage passage(document, encoder, scheme);
    const Viterbi viterbi(scheme, {});
    Decoder decoder(scheme, viterbi, document, 0);
    for (size_t sentence = 0; sentence < document.sentences.size(); ++sentence) {
      for (const Window& window : passage.windows({sentence, sentence + 1}, scheme, false)) {
        decoder.take(window, perfect_logits(passage, window, document.sentences[sentence], scheme));
      }
    }
    EXPECT_EQ(decoder.finish(), document.entities) << "seed " << seed;
  }
}

TEST_F(Windows, WordsAndTheirTextGiveTheSameIds) {
  data::Document words{.text = "v\nPraze", .words = {{0, 1}, {2, 7}}, .sentences = {{0, 2}}};
  data::Document text{.text = "v Praze"};
  data::segment(text);
  const Scheme scheme{.max_length = 512};
  Passage from_words(words, encoder, scheme);
  Passage from_text(text, encoder, scheme);
  EXPECT_TRUE(std::ranges::equal(from_words.ids(), from_text.ids()));
  EXPECT_TRUE(std::ranges::equal(from_text.ids(), tokenizer.with_prefix_space().encode("v Praze")));
}

TEST_F(Windows, DecomposedAccentsGiveTheSameIds) {
  std::array documents{data::Document{.text = "Dvořák"}, data::Document{.text = "Dvor\u030Ca\u0301k"}};
  for (data::Document& document : documents) data::segment(document);
  Passage precomposed(documents[0], encoder, {.max_length = 512});
  Passage decomposed(documents[1], encoder, {.max_length = 512});
  EXPECT_TRUE(std::ranges::equal(decomposed.ids(), precomposed.ids()));
}

TEST(Viterbi, FindsTheBestOfAllValidPaths) {
  const Scheme scheme = Scheme::for_labels(nn::Head::crf, {"A", "B"}, 1);  // O, B-A, I-A, B-B, I-B
  for (int seed = 0; seed < 40; ++seed) {
    const nn::CrfParameters crf{
        {Tensor::host(DType::fp32, {8, 8})}, {Tensor::host(DType::fp32, {8})}, {Tensor::host(DType::fp32, {8})}};
    for (int i = 0; const auto* part : {&crf.transitions, &crf.start, &crf.end}) {
      Random(seed).at(i++).fill_normal(part->master.span<float>(), 1);
    }
    const int length = 1 + seed % 5;
    std::vector<float> scores(5 * length);
    Random(seed).fill_normal(scores, 2);

    std::pair<double, std::vector<int>> best{-INFINITY, {}};
    for (int code = 0; code < std::pow(5, length); ++code) {
      std::vector<int> path;
      double total = 0;
      for (int word = 0, rest = code, last = 0; word < length; ++word, rest /= 5, last = path.back()) {
        const int tag = path.emplace_back(rest % 5);
        if ((tag == 2 || tag == 4) && last != tag && last != tag - 1) total = -INFINITY;
        total += scores[5 * word + tag] + (word == 0 ? crf.start.master.data<float>()[tag]
                                                     : crf.transitions.master.data<float>()[8 * last + tag]);
      }
      best = std::max(best, {total + crf.end.master.data<float>()[path.back()], path});
    }
    EXPECT_EQ(Viterbi(scheme, crf).best_path(scores), best.second) << "seed " << seed;
  }
}

TEST(Highlight, NestsAndKeepsControlCharactersHarmless) {
  const data::Document document{.text = "Jan Novák\r\n\033[2J\u009b",
                                .entities = {{{0, 10}, "P"}, {{0, 3}, "pf"}, {{4, 10}, "ps"}}};
  EXPECT_EQ(highlight(document, false), "[[Jan](pf) [Novák](ps)](P)\n\uFFFD[2J\uFFFD\n");
  EXPECT_THAT(highlight(document, true), ::testing::ContainsRegex("^\033\\[1;3[1-6]m\\[.*\\(P\\)\033\\[0m\n"));
}

}  // namespace kronika::ner
