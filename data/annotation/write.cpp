#include "data/annotation/write.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cstdio>
#include <fstream>

#include "base/log.h"
#include "data/annotation/renderer.h"

namespace kronika::data {
namespace fs = std::filesystem;
namespace {

// In the work folder: the output, and for a folder the names of its files in the order of their writing.
constexpr const char* kGrowing = "output";
constexpr const char* kFileList = "files";

bool is_folder(const WriteOptions& options) {
  const Format format = options.chosen_format();
  return options.goes_to_disk() &&
         (format == Format::brat || (is_ocr(format) && extension_in_lower_case(options.output.value()) != ".xml"));
}

std::optional<Path> label_config_path(const WriteOptions& options) {
  const bool by_default =
      options.chosen_format() == Format::label_studio && !options.model.empty() && options.goes_to_disk();
  if (options.label_config || !by_default) return options.label_config;
  return Path(options.output.value()).replace_extension(".config.xml");
}

}  // namespace

void WriteOptions::declare(Options& options) {
  options.add("output", output, "The file to write, or the folder for brat, PAGE and ALTO (default: standard output)")
      .with_letter('o');
  declare_format(options, "by the output's extension, or jsonl");
  options.add("overwrite", overwrite, "Replace the output if it exists");
  options.add("label_config", label_config, "Where to write the labelling configuration for Label Studio");
}

void WriteOptions::declare_format(Options& options, std::string_view default_format) {
  add_output_format_option(options, format, fmt::format("The format to write (default: {})", default_format));
  options.add_choice("scheme", scheme, "The scheme of the tags to write",
                     {TagScheme::iob1, TagScheme::iob2, TagScheme::bioes, TagScheme::bilou});
}

Format WriteOptions::chosen_format() const {
  if (format || !output) return format.value_or(Format::jsonl);
  const Path extension = output->extension();
  if (extension == ".csv" || extension == ".html") return extension == ".csv" ? Format::csv : Format::html;
  const std::optional<Format> named = format_with_extension(extension.native());
  require<UsageError>(named || extension.empty(), "{}: the extension does not tell the format; pass --format",
                      output->string());
  return named.value_or(Format::jsonl);
}

bool WriteOptions::goes_to_disk() const {
  return output && *output != "-" && !fs::is_fifo(*output) && !fs::is_character_file(*output);
}

void WriteOptions::check_output() const {
  require<UsageError>(chosen_format() != Format::brat || goes_to_disk(),
                      "brat is a folder of files; name it with --output");
  require<UsageError>(!label_config || chosen_format() == Format::label_studio,
                      "--label-config goes with --format label-studio");
  if (const auto config = label_config_path(*this)) check_output_file(*config, overwrite);
  if (is_folder(*this)) {
    check_output_folder(*output, Renderer({chosen_format()}).closing_file().first.native(), overwrite);
  } else if (goes_to_disk()) {
    check_output_file(*output, overwrite);
  }
}

struct DocumentWriter::State {
  explicit State(const WriteOptions& given)
      : options(given),
        renderer({.format = given.chosen_format(),
                  .scheme = given.scheme,
                  .ocr_stays_ocr = !given.format && given.chosen_format() == Format::cnec_xml,
                  .model = given.model,
                  .labels = given.labels}),
        folder(is_folder(given)) {}

  /// Whatever was written after the first `bytes` goes.
  void open(const Path& work_folder, int64_t bytes) {
    work = work_folder;
    const Path path = work / (folder ? kFileList : kGrowing);
    if (bytes == 0) {
      fs::remove_all(work / kGrowing);
      fs::remove(work / kFileList);
    }
    file.emplace(path, O_WRONLY | O_CREAT | O_APPEND);
    require(file->size() >= bytes, "{}: the file is cut short; delete its folder to start again", path.string());
    if (folder) {
      fs::create_directories(work / kGrowing);
      std::ifstream list(path);
      list.seekg(bytes);
      for (std::string name; std::getline(list, name) && !list.eof();) fs::remove(work / kGrowing / name);
    }
    fs::resize_file(path, bytes);
  }

  void put(std::string_view text) {
    if (file) {
      file->write(text);
    } else if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size()) {
      throw_file_error("write", "standard output");
    }
  }

  void put_file(const Path& wanted, std::string_view content) {
    Path name = wanted;
    for (int copy = 2; fs::exists(work / kGrowing / name); ++copy) {
      name.replace_filename(fmt::format("{}~{}{}", wanted.stem().string(), copy, wanted.extension().string()));
    }
    put(name.string() + '\n');
    fs::create_directories((work / kGrowing / name).parent_path());
    File::create(work / kGrowing / name).write(content);
  }

  void sync() {
    if (folder && syncfs(file->descriptor()) != 0) throw_file_error("write", work);
    file->sync();
  }

  WriteOptions options;
  Renderer renderer;
  bool folder;
  std::optional<StagedFolder> own_work;
  Path work;                 // empty unless the output goes to the disk
  std::optional<File> file;  // the output, or the list of a folder's files
};

DocumentWriter::DocumentWriter(const WriteOptions& options) : state_(std::make_unique<State>(options)) {
  options.check_output();
  if (options.goes_to_disk()) {
    state_->open(state_->own_work.emplace(*options.output).path(), 0);
  } else if (options.output && *options.output != "-") {
    state_->file.emplace(*options.output, O_WRONLY);
  }
}

DocumentWriter::DocumentWriter(const WriteOptions& options, const Path& work, const std::optional<std::string>& saved)
    : state_(std::make_unique<State>(options)) {
  options.check_output();
  if (saved) state_->renderer.restore(saved->substr(saved->find(' ')));
  state_->open(work, saved ? std::stoll(*saved) : 0);
}

DocumentWriter::~DocumentWriter() = default;

bool DocumentWriter::is_unfinished(const Path& work) { return fs::exists(work / kGrowing); }

void DocumentWriter::write(const Document& document) {
  State& state = *state_;
  std::string text;
  Renderer::Files files;
  try {
    if (state.folder) {
      files = state.renderer.next_files(document);
    } else {
      text = state.renderer.next(document);
    }
  } catch (const UsageError&) {
    throw;
  } catch (const Error& failure) {
    throw UnwritableError("{}", failure.what());
  }
  state.put(text);
  for (const auto& [name, content] : files) state.put_file(name, content);
}

std::string DocumentWriter::save() {
  state_->sync();
  return fmt::format("{} {}", state_->file->size(), state_->renderer.save());
}

void DocumentWriter::finish() {
  State& state = *state_;
  if (state.folder) {
    const auto [name, content] = state.renderer.closing_file();
    state.put_file(name, content);
  } else {
    state.put(state.renderer.closing());
  }
  if (!state.work.empty()) {
    state.sync();
    const Path target = fs::weakly_canonical(normal_absolute(*state.options.output));
    if (state.folder && fs::exists(target)) fs::rename(target, state.work / "replaced");
    fs::rename(state.work / kGrowing, target);
    File(target.parent_path(), O_RDONLY).sync();
    state.file.reset();
    state.own_work.reset();
  }
  if (const auto config = label_config_path(state.options)) {
    write_file_atomically(*config, state.renderer.label_config());
    log_info("wrote {}: the labelling configuration", config->string());
  }
  state.renderer.notes().log();
}

}  // namespace kronika::data
