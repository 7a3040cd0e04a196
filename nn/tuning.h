#pragma once

#include "kernels/context.h"

namespace kronika::nn {

/// Gives a GPU's context the fastest variant of each operation in `pass`, and returns these choices as text.
///
/// `job` says what decides the operations' sizes. Choices hold for one job on one model of card with one version of
/// cuBLASLt and of kronika. They are those of `saved`, if that text is for the same; or those in the user's cache; or
/// else they are timed now and cached. Only then is `pass` called, once, and it has its usual effects. A fused variant
/// whose values differ from those of its parts is never chosen.
std::string choose_variants(const kernels::Context& context, const std::string& job, const std::string& saved,
                            const std::function<void()>& pass);

/// Takes the choices that another context made.
void adopt_variants(const kernels::Context& context, const std::string& text);

}  // namespace kronika::nn
