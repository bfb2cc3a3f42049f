#pragma once

#include <string>
#include <string_view>

#include "reports/results.h"

// All that the program prints. Text from a backend or a user must go through common::printable()
// first.
namespace sandproof {

bool output_is_terminal();
/// Masks secrets, and breaks up whatever a CI system would take for a command.
void print(std::string_view text);
/// At once, so that it can be read before what it announces.
void print_announcement(const std::string& text);
/// As print(), on standard error, with the remedy.
void print_error(const std::exception& error);

/// `usual`, unless the cause is a want of this process that no part of the program can know of.
std::string remedy_for(std::string_view cause, std::string usual);

enum class Style { bold, faint, good, bad, doubtful };
/// Plain unless the output is a terminal and NO_COLOR is unset.
std::string styled(Style style, std::string_view text);
/// The verdict's name, padded to one width.
std::string verdict_label(Verdict verdict);

/// "  label  text", made printable and wrapped under itself.
std::string labelled(std::string_view label, std::string_view text);

}  // namespace sandproof
