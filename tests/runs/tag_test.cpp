#include <fmt/ranges.h>

#include <csignal>
#include <fstream>
#include <set>

#include "base/json.h"
#include "base/random.h"
#include "tests/annotation/pages.h"
#include "tests/runs/entity_workspace.h"

namespace kronika::testing {
using ::testing::HasSubstr;

struct TagArchive : EntityWorkspace {
  TagArchive() { finetune("ner"); }

  void write_pages(int count, size_t lines_per_page) {
    constexpr std::array kLines{"a Jan Novák se byl do Praha .", "v Marie Tichá na Lhota a se do v na byl .",
                                "do Lho-\nta a ."};
    for (int page = 0; page < count; ++page) {
      Words lines(lines_per_page);
      for (size_t line = 0; line < lines.size(); ++line)
        lines[line] = kLines[Random(page).at(line).below(kLines.size())];
      scratch.write(fmt::format("pages/{}/{:03}.xml", page % 2, page), page_xml(page_region("r", lines)));
    }
  }
  Words tagging(const Words& more, const Path& input = "pages") const {
    return Words{"tag", scratch / input, "--model", scratch / "ner/model", "--device", "cpu", "--threads", "2"} + more;
  }
  static std::vector<Json> documents_in(const std::string& jsonl) {
    std::vector<Json> documents;
    std::istringstream lines(jsonl);
    for (std::string line; std::getline(lines, line);) documents.push_back(Json::parse(line));
    return documents;
  }
  /// Of a file, or of the files in a folder.
  static std::map<Path, std::string> contents(const Path& path) {
    if (!std::filesystem::is_directory(path)) return {{"", read_file(path)}};
    std::map<Path, std::string> files;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(path)) {
      if (entry.is_regular_file()) files[entry.path().lexically_relative(path)] = read_file(entry.path());
    }
    return files;
  }
};

TEST_F(TagArchive, APageGivesTheSameEntitiesAsXmlAsTextAndReadBack) {
  const Words lines{"a Jan No-", "vák se do Pra=", "ha ."};
  scratch.write("pages/a.xml", page_xml(page_region("r", lines)));
  scratch.write("pages/b.txt", fmt::to_string(fmt::join(lines, "\r\n")));
  scratch.write("pages/c.xml", "<PcGts>");
  const Outcome outcome = run_kronika(tagging({}));
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.errors, HasSubstr("c.xml:1: damaged XML"));
  const std::vector<Json> documents = documents_in(outcome.output);
  ASSERT_EQ(documents.size(), 2);
  const Json& found = documents[0]["entities"];
  ASSERT_EQ(found.size(), 2) << found;
  EXPECT_EQ(found[1]["text"], "Praha");
  EXPECT_EQ(found[1]["boxes"][1]["line"], "rl3");
  EXPECT_EQ(documents[1]["entities"][1]["text"], "Pra=\r\nha");
  for (size_t index = 0; index < found.size(); ++index) {
    EXPECT_EQ(documents[1]["entities"][index]["label"], found[index]["label"]);
    EXPECT_NEAR(documents[1]["entities"][index]["score"].get<double>(), found[index]["score"].get<double>(), 1e-4);
  }
  EXPECT_EQ(run_kronika(tagging({"-o", scratch / "out.xml"}, "pages/a.xml")).status, 0);
  EXPECT_EQ(documents_in(run_kronika({"convert", scratch / "out.xml"}).output).at(0)["entities"].size(), 2);
}

TEST_F(TagArchive, ShardsHoldEveryDocumentOnce) {
  write_pages(12, 2);
  scratch.write("pages/many.jsonl", R"({"id":"x","text":"a"})"
                                    "\n"
                                    R"({"id":"y","text":"v"})"
                                    "\n"
                                    R"({"id":"z","text":"se"})");
  scratch.write("pages/broken.jsonl", R"({"id":"x")");
  std::multiset<std::string> sharded;
  int failures = 0;
  for (const char* shard : {"1/3", "2/3", "3/3"}) {
    const Outcome outcome = run_kronika(tagging({"--shard", shard}));
    failures += outcome.status;
    EXPECT_LT(documents_in(outcome.output).size(), 12);
    for (const Json& document : documents_in(outcome.output)) sharded.insert(document["id"].get<std::string>());
  }
  EXPECT_EQ(failures, 3);  // each lacks its part of the broken file
  EXPECT_EQ(sharded.size(), 15);
  EXPECT_EQ(std::set(sharded.begin(), sharded.end()).size(), 15);
  expect_refusal(run_kronika(tagging({"--shard", "0/3"})), 2, "I from 1 to N");
  const auto two = documents_in(
      run_kronika(Words{"tag", scratch / "pages/0/000.xml", scratch / "pages/1", "--model", scratch / "ner/model"})
          .output);
  EXPECT_EQ(two.at(0)["id"], "0/000.xml");
  EXPECT_EQ(two.at(1)["id"], "1/001.xml");
}

TEST_F(TagArchive, StoppedAndKilledItEndsWithTheSameBytes) {
  write_pages(120, 60);
  scratch.write("pages/0/000x.xml", "<PcGts>");
  for (const std::string format : {"label-studio", "html", "page"}) {
    const auto to = [&](const std::string& name) {
      return tagging({"--format", format, "--checkpoint-interval", "0.001s", "-o", scratch / (format + name)});
    };
    ASSERT_EQ(run_kronika(to("-whole")).status, 1);
    const Path journal = scratch / (format + "-broken.kronika-partial/journal.json");
    const auto saved = [&] {
      std::string line;
      std::getline(std::ifstream(journal), line);
      return line;
    };
    const Path output = scratch / (format + "-broken");
    constexpr std::array kSignals{SIGKILL, SIGTERM, SIGKILL};
    for (size_t interruptions = 0, attempts = 0; interruptions < kSignals.size(); ++attempts) {
      ASSERT_LT(attempts, 100);
      const int signal = kSignals[interruptions];
      const std::string before = saved();
      Process process(kronika_command(to("-broken")));
      await([&] { return !process.running() || saved() != before; });
      if (process.running()) kill(process.id(), signal);
      const int status = process.wait().status;
      if (std::filesystem::remove_all(output) > 0) {  // the signal came too late
        std::filesystem::remove_all(journal.parent_path());
        continue;
      }
      EXPECT_EQ(status, signal == SIGKILL ? 128 + SIGKILL : 75);
      ++interruptions;
    }
    expect_refusal(run_kronika(to("-broken") + Words{"--shard", "1/2"}), 1, "was begun with another --shard");
    const Outcome last = run_kronika(to("-broken"));
    EXPECT_EQ(last.status, 1);
    EXPECT_THAT(last.errors, ::testing::ContainsRegex("going on after.*skipped earlier: .*000x.xml.*120 documents"));
    EXPECT_FALSE(std::filesystem::exists(journal.parent_path()));
    EXPECT_TRUE(contents(output) == contents(scratch / (format + "-whole"))) << format;
  }
}

}  // namespace kronika::testing
