#pragma once

#include "ner/evaluation.h"
#include "ner/finetune_settings.h"
#include "train/outcome.h"

namespace kronika::ner {

/// Trains an entity model in the run folder, or goes on with it. If there are test corpora, the leading rank then
/// writes their scores to scores.json there and calls `on_scores`.
train::Outcome finetune(FinetuneSettings settings, const std::function<void(const Report&)>& on_scores);

}  // namespace kronika::ner
