#include "base/lines.h"

#include <archive.h>
#include <archive_entry.h>

#include "tests/data/fixtures.h"

namespace kronika::data {
namespace {

using namespace std::string_literals;

constexpr std::array kCompressions{"gzip", "xz", "zstd", "bzip2"};

std::string compressed(const std::string& text, const char* compression) {
  const std::unique_ptr<archive, int (*)(archive*)> writer(archive_write_new(), archive_write_free);
  const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry(archive_entry_new(), archive_entry_free);
  std::string bytes(text.size() + 1000, '\0');
  size_t size = 0;
  archive_write_add_filter_by_name(writer.get(), compression);
  archive_write_set_format_raw(writer.get());
  archive_write_set_bytes_in_last_block(writer.get(), 1);
  archive_write_open_memory(writer.get(), bytes.data(), bytes.size(), &size);
  archive_entry_set_filetype(entry.get(), AE_IFREG);
  archive_write_header(writer.get(), entry.get());
  archive_write_data(writer.get(), text.data(), text.size());
  EXPECT_EQ(archive_write_close(writer.get()), ARCHIVE_OK);
  return bytes.substr(0, size);
}

Strings lines_of(const std::string& content) {
  const Scratch scratch;
  LineReader reader({scratch.write("text", content)});
  Strings lines;
  while (const auto line = reader.next()) lines.emplace_back(*line);
  return lines;
}

TEST(Lines, EveryLineEndAndAByteOrderMarkReadAlike) {
  for (const char* content :
       {"a\n\nž b\n", "a\n\nž b", "a\r\n\r\nž b\r\n", "a\r\rž b\r", "a\r\r\n\r\r\nž b\r\r\n", "\uFEFFa\n\r\nž b"}) {
    EXPECT_THAT(lines_of(content), ElementsAre("a", "", "ž b")) << content;
  }
}

TEST(Lines, LinesOfAnyLengthSurviveTheEdgesOfBlocks) {
  Strings lines;
  std::string content;
  for (int i = 0; i < 60; ++i) {
    lines.push_back(random_text(Random(1).at(i), {"a", "ř", "„", " "}, i % 20 == 0 ? 200'000 : 4000));
    content += lines.back() + "\r\n";
  }
  EXPECT_TRUE(lines_of(content) == lines);
}

TEST(Lines, CompressedFilesAreReadThroughAllTheirStreams) {
  for (const char* compression : kCompressions) {
    EXPECT_THAT(lines_of(compressed("a\nb", compression) + compressed("c\nd\n", compression)),
                ElementsAre("a", "bc", "d"))
        << compression;
  }
}

TEST(Lines, ACompressedFileThatIsCutShortIsAnError) {
  for (const char* compression : kCompressions) {
    const std::string whole = compressed(read_file(demo_text()), compression);
    for (const size_t size : {size_t{20}, whole.size() / 2, whole.size() - 9, whole.size() - 1}) {
      EXPECT_ERROR(lines_of(whole.substr(0, size)), "cut short") << compression << " at " << size;
    }
  }
}

TEST(Lines, OtherEncodingsAreRefusedWithTheLine) {
  for (const char* wrong : {"P\xF8\xEDli\x9A", "\xC0\xAF", "\xED\xA0\x80", "\xF4\x90\x80\x80", "cut \xC5"}) {
    EXPECT_ERROR(lines_of("a\n\n"s + wrong), "text:3: not UTF-8");
  }
  for (const std::string& utf16 : {"\xFF\xFEx\0\n\0"s, "\xFE\xFF\0x\0\n"s, "x\0y\0\n\0"s}) {
    EXPECT_ERROR(lines_of(utf16), "text:1: not UTF-8");
  }
}

TEST(Lines, ALineOverTheLimitIsRefused) {
  const std::string mebibyte = compressed(std::string(1 << 20, 'a'), "zstd");
  EXPECT_ERROR(lines_of(compressed("a\n", "zstd") + repeated(mebibyte, (kMaxLineBytes >> 20) + 1)),
               "text:2: the line is longer than 256 MiB");
}

TEST(InputFiles, FoldersAreListedInOrderWithoutHiddenFiles) {
  const Scratch scratch;
  for (const char* name : {"in/b.txt", "in/a/2.txt", "in/a/1.txt", "in/.hidden", "in/.git/x", "0.txt"}) {
    scratch.write(name, "x");
  }
  Strings names;
  for (const InputFile& file : list_input_files(std::array{scratch / "in", scratch / "0.txt"})) {
    names.push_back(file.path.lexically_relative(scratch.path()));
  }
  EXPECT_THAT(names, ElementsAre("in/a/1.txt", "in/a/2.txt", "in/b.txt", "0.txt"));

  std::filesystem::create_directory_symlink("..", scratch / "in/a/loop");
  EXPECT_ERROR(list_input_files(std::array{scratch / "in"}), "loop: this link leads back");
}

}  // namespace
}  // namespace kronika::data
