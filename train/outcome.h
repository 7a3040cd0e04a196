#pragma once

namespace kronika::train {

/// How a run ended, as the program's exit status.
enum class Outcome {
  finished = 0,
  stopped = 75,  // with its state saved; the same command goes on
};

}  // namespace kronika::train
