#include "data/annotation/split.h"

#include <algorithm>

#include "tests/annotation/documents.h"

namespace kronika::testing {
namespace {

/// Entities labelled by their document, with words of their own.
std::string numbered_corpus(int documents, int sentences) {
  std::string text;
  for (int document = 0; document < std::max(documents, 1); ++document) {
    if (documents > 0) text += "-DOCSTART-\n";
    for (int sentence = 0; sentence < sentences; ++sentence) {
      text += "w" + std::to_string(document * sentences + sentence) + " B-" + std::to_string(document) + "\n\n";
    }
  }
  return text;
}

TEST(Split, KeepsDocumentsWholeAndDependsOnlyOnTheSeed) {
  const Scratch scratch;
  const Path corpus = scratch.write("all.conll", numbered_corpus(20, 3));
  const auto split = [&](const char* folder, int64_t seed) {
    data::split_corpus({.inputs = {corpus}, .writing = {.output = scratch / folder}, .seed = seed});
    return read_file(scratch / folder / "test.conll");
  };
  EXPECT_EQ(split("a", 1), split("b", 1));
  EXPECT_NE(split("c", 1), split("d", 2));
  EXPECT_ERROR(split("a", 1), "--overwrite");
  for (const auto& [file, count] : {std::pair("train.conll", 16), {"dev.conll", 2}, {"test.conll", 2}}) {
    const Documents part = data::read_documents(scratch / "a" / file, {});
    EXPECT_EQ(data::labels_of(part).size(), count);
    EXPECT_EQ(mentions(part).size(), 3 * count);
  }
}

TEST(Split, FoldsTestEverySentenceOnceAndShareNone) {
  for (const std::string& corpus : {numbered_corpus(0, 50) + numbered_corpus(0, 10), numbered_corpus(1, 60)}) {
    const Scratch scratch;
    data::split_corpus({.inputs = {scratch.write("all", corpus)}, .writing = {.output = scratch / "out"}, .folds = 3});
    Strings tested;
    for (const char* fold : {"out/fold-1", "out/fold-2", "out/fold-3"}) {
      const auto part = [&](const char* file) { return mentions(data::read_documents(scratch / fold / file, {})); };
      const Strings test = part("test.conll");
      const Strings train = part("train.conll");
      EXPECT_EQ(test.size() + train.size() + part("dev.conll").size(), 60);
      EXPECT_EQ(std::ranges::find_first_of(test, train), test.end());
      tested.insert(tested.end(), test.begin(), test.end());
    }
    EXPECT_THAT(tested, ::testing::UnorderedElementsAreArray(mentions(parsed(corpus))));
  }
}

}  // namespace
}  // namespace kronika::testing
