#pragma once

#include <array>
#include <map>
#include <string>

#include "base/files.h"

namespace kronika::nn {

struct Preset {
  std::string_view name;
  int layers = 0;
  int hidden_size = 0;
};
constexpr std::string_view name_of(const Preset& preset) { return preset.name; }
constexpr std::array<Preset, 7> kPresets{{{"tiny", 8, 128},
                                          {"mini", 4, 256},
                                          {"medium", 6, 256},
                                          {"small", 4, 512},
                                          {"big", 8, 512},
                                          {"base", 12, 768},
                                          {"large", 24, 1024}}};

/// All that tells BERT, RoBERTa, XLM-R and CamemBERT apart.
struct Family {
  std::string_view model_type;
  std::string_view class_prefix;  // of Transformers' classes
  bool is_bert = false;           // else RoBERTa's weight names and positions
};

constexpr Family kBert{"bert", "Bert", true};

/// An encoder's architecture, as in a Hugging Face config.json, whose defaults these are.
struct Config {
  Family family{"roberta", "Roberta"};
  int vocab_size = 50265;
  int hidden_size = 768;
  int layers = 12;
  int heads = 12;
  int feed_forward_size = 3072;
  int position_count = 512;
  int token_types = 2;
  int padding_id = 1;
  int begin_id = 0;
  int end_id = 2;
  double hidden_dropout = 0.1;
  double attention_dropout = 0.1;
  double layer_norm_epsilon = 1e-12;
  double initial_deviation = 0.02;
  bool written_by_kronika = false;

  /// A RoBERTa with heads 64 wide and a feed-forward size of 4 x hidden. The vocabulary and positions are left to set.
  static Config roberta(int layers, int hidden_size);
  /// `model_type` serves where the file has none.
  static Config read(const Path& file, std::string_view model_type = "roberta");
  /// `head` completes the class name, as "ForMaskedLM" does.
  void write(const Path& file, std::string_view head) const;
  /// The values by their keys in config.json.
  std::map<std::string, std::string> describe() const;
  /// Throws a UsageError for what cannot be built.
  void validate() const;

  /// RoBERTa's positions start after the padding id.
  int first_position() const { return family.is_bert ? 0 : padding_id + 1; }
  int max_length() const { return position_count - first_position(); }
  std::string weight_prefix() const { return family.is_bert ? "bert." : "roberta."; }
};

}  // namespace kronika::nn
