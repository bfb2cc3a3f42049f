#pragma once

#include <string>
#include <string_view>

#include "reports/results.h"

// Standard output. Text from a backend or a user must go through common::printable() first.
namespace sandproof {

bool output_is_terminal();
void print(std::string_view text);

enum class Style { bold, faint, good, bad, doubtful };
/// Plain unless the output is a terminal and NO_COLOR is unset.
std::string styled(Style style, std::string_view text);
/// The verdict's name, padded to one width.
std::string verdict_label(Verdict verdict);

/// "  label  text", made printable and wrapped under itself.
std::string labelled(std::string_view label, std::string_view text);

}  // namespace sandproof
