#pragma once

#include "data/annotation/document.h"

namespace kronika::data {

/// Fills in the words and the sentences where they are missing, and keeps those that are there. Afterwards every
/// character but white space is in one word, every entity begins and ends with a word (a word is split where an
/// entity's edge falls inside it), and no sentence ends inside an entity. The text itself never changes.
void segment(Document& document);

}  // namespace kronika::data
