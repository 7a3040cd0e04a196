#include "data/annotation/write.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <set>

#include "data/annotation/parsing.h"
#include "data/annotation/rendering.h"
#include "data/annotation/segment.h"
#include "data/tokenizer/unicode.h"

namespace kronika::data {
namespace fs = std::filesystem;
namespace {

constexpr std::string_view kBratConfiguration = "annotation.conf";

/// What comes before, between and after the documents.
struct Frame {
  std::string_view opening;
  std::string_view separator;
  std::string_view closing;
};

Frame frame_of(Format format) {
  switch (format) {
    case Format::hipe:
      return {
          "TOKEN\tNE-COARSE-LIT\tNE-COARSE-METO\tNE-FINE-LIT\tNE-FINE-METO\tNE-FINE-COMP\tNE-NESTED\tNEL-LIT\t"
          "NEL-METO\tMISC\n"};
    case Format::cnec_xml:
      return {"<doc>\n", "", "</doc>\n"};
    case Format::label_studio:
      return {"[\n", ",\n", "\n]\n"};
    case Format::estner:
      return {"{\"documents\":[\n", ",\n", "\n]}\n"};
    case Format::text:
      return {"", "\n", ""};
    default:
      return {};
  }
}

bool is_inside_word(std::string_view text, size_t byte) {
  return byte > 0 && byte < text.size() && is_word_character(last_character(text.substr(0, byte)).code) &&
         is_word_character(first_character(text.substr(byte)).code);
}

/// The id, made safe as a file name.
std::string file_stem(std::string_view id) {
  constexpr size_t kMaxBytes = 200;
  std::string stem = repaired_utf8(id.substr(id.size() - std::min(id.size(), kMaxBytes)));
  if (stem.ends_with(".txt")) stem.resize(stem.size() - 4);
  std::ranges::replace_if(stem, [](unsigned char byte) { return byte < ' ' || byte == '/' || byte == ':'; }, '_');
  return stem;
}

}  // namespace

void WriteOptions::declare(Options& options) {
  options.add("output", output, "The file to write, or the folder for brat (default: standard output)")
      .with_letter('o');
  declare_format(options, "by the output's extension, or jsonl");
  options.add("overwrite", overwrite, "Replace the output if it exists");
}

void WriteOptions::declare_format(Options& options, std::string_view default_format) {
  add_format_option(options, "format", format, fmt::format("The format to write (default: {})", default_format));
  options.add_choice("scheme", scheme, "The scheme of the tags to write",
                     {TagScheme::iob1, TagScheme::iob2, TagScheme::bioes, TagScheme::bilou});
}

Format WriteOptions::chosen_format() const {
  if (format || !output) return format.value_or(Format::jsonl);
  const Path extension = output->extension();
  const std::optional<Format> named = format_with_extension(extension.native());
  require<UsageError>(named || extension.empty(), "{}: the extension does not tell the format; pass --format",
                      output->string());
  return named.value_or(Format::jsonl);
}

struct DocumentWriter::State {
  Rendering rendering;
  std::optional<StagedFile> file;
  std::optional<File> device;  // such as a pipe, which cannot be replaced
  std::optional<StagedFolder> folder;
  std::set<std::string> brat_labels;
  std::string pending;
  Notes notes;

  void flush() {
    if (file) {
      file->file().write(pending);
    } else if (device) {
      device->write(pending);
    } else if (std::fwrite(pending.data(), 1, pending.size(), stdout) != pending.size()) {
      throw_file_error("write", "standard output");
    }
    pending.clear();
  }

  void write_brat(const Document& document) {
    std::string annotations;
    render_brat(document, annotations);
    // Ids may repeat, and a folder is read in the order of its names.
    const std::string stem = fmt::format("{:06}-{}", rendering.documents + 1, file_stem(document.id));
    File::create(folder->path() / (stem + ".txt")).write(document.text);
    File::create(folder->path() / (stem + ".ann")).write(annotations);
    for (const Entity& entity : document.entities) brat_labels.insert(entity.label);
  }

  void write_words(Document document) {
    const Format format = rendering.format;
    if (const size_t null = document.text.find('\0'); null != std::string::npos) {
      throw Error("{}: {} cannot hold a NUL character; write jsonl", document.place(null), name_of(format));
    }
    segment(document);
    if (document.words.empty() && format != Format::estner) return;
    if (format != Format::conllu && format != Format::hipe) {
      for (const Entity& entity : document.entities) {
        if (!is_inside_word(document.text, entity.bytes.begin) && !is_inside_word(document.text, entity.bytes.end))
          continue;
        notes.add("an entity begins or ends inside a word, which is written as two",
                  [&] { return document.place(entity.bytes.begin); });
      }
    }
    if (format == Format::estner) {
      render_estner(document, rendering, pending);
    } else if (format == Format::cnec || format == Format::cnec_xml) {
      if (rendering.documents > 0)
        notes.add("CNEC keeps no boundary before a document", [&] { return document.place(0); });
      render_cnec(document, rendering, pending);
    } else {
      render_conll(document, rendering, pending);
    }
  }
};

DocumentWriter::DocumentWriter(const WriteOptions& options)
    : state_(new State{.rendering = {options.chosen_format(), options.scheme}}) {
  const Format format = state_->rendering.format;
  state_->pending = frame_of(format).opening;
  if (!options.output || *options.output == "-") {
    require<UsageError>(format != Format::brat, "brat is a folder of files; name it with --output");
    return;
  }
  const Path& output = *options.output;
  if (format == Format::brat) {
    check_output_folder(output, kBratConfiguration, options.overwrite);
    state_->folder.emplace(output);
  } else if (fs::is_fifo(output) || fs::is_character_file(output)) {
    state_->device.emplace(output, O_WRONLY);
  } else {
    require(!fs::is_directory(output), "{}: this is a folder; the output is a file", output.string());
    require(options.overwrite || !fs::exists(output), "{}: the file exists; choose another or pass --overwrite",
            output.string());
    require(fs::is_directory(fs::absolute(output).parent_path()), "{}: its folder does not exist", output.string());
    state_->file.emplace(output);
  }
}

DocumentWriter::~DocumentWriter() = default;

void DocumentWriter::write(const Document& document) {
  State& state = *state_;
  if (state.rendering.documents > 0) state.pending += frame_of(state.rendering.format).separator;
  switch (state.rendering.format) {
    case Format::brat:
      state.write_brat(document);
      break;
    case Format::jsonl:
      render_jsonl(document, state.pending);
      break;
    case Format::label_studio:
      render_label_studio(document, state.pending);
      break;
    case Format::text:
      if (!document.entities.empty()) state.notes.add("plain text keeps no entities", [&] { return document.file; });
      state.pending.append(document.text).append(document.text.ends_with('\n') ? "" : "\n");
      break;
    default:
      state.write_words(document);
  }
  ++state.rendering.documents;
  state.flush();
}

void DocumentWriter::finish() {
  State& state = *state_;
  state.pending += frame_of(state.rendering.format).closing;
  state.flush();
  if (state.file) state.file->commit();
  if (state.folder) {
    std::string configuration = "[entities]\n";
    for (const std::string& label : state.brat_labels) configuration += label + "\n";
    configuration += "[relations]\n<OVERLAP>\tArg1:<ENTITY>, Arg2:<ENTITY>, <OVL-TYPE>:<ANY>\n[events]\n[attributes]\n";
    File::create(state.folder->path() / kBratConfiguration).write(configuration);
    state.folder->commit();
  }
  state.notes.log();
}

}  // namespace kronika::data
