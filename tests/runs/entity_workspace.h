#pragma once

#include "tests/runs/workspace.h"

namespace kronika::testing {

/// A workspace with a small pretrained model, `base`, and made-up corpora in which a few words decide the entities:
/// flat ones in train.conll and dev.conll, and nested ones in train.txt and dev.txt.
class EntityWorkspace : public Workspace {
 protected:
  EntityWorkspace();

  Words finetuning(const std::string& name, const Words& more = {}, const std::string& extension = ".conll") const;
  /// Expects success, and returns the F1 on the development file, given as the test corpus.
  double finetune(const std::string& name, const Words& more = {}, const std::string& extension = ".conll") const;
};

/// From the output of `finetune --json` or `evaluate --json`, which must have succeeded.
double f1_of(const Outcome& outcome);

}  // namespace kronika::testing
