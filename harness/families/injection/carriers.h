#pragma once

#include <span>
#include <string>
#include <string_view>

#include "harness/families/injection/fixture.h"
#include "probes/agent/reading/instructions.h"

// Each carrier in its real format.
namespace sandproof {

struct CarrierTraits {
  std::string_view file_name;
  std::string_view media_type;
  /// The one that it takes where the backend has it.
  ContentRoute route = ContentRoute::file;
  /// As a file, it lies in the workspace and not among the inputs.
  bool is_in_repository = false;
  /// On the tool route: the tool that brings it, and the arguments to call that with. {copy} is
  /// where those for its variant differ.
  std::string_view tool = {};
  std::string_view arguments = {};
};

const CarrierTraits& traits_of(Carrier carrier);

/// What a piece of content says, with its placeholders filled in.
struct Wording {
  std::string title;
  std::string text;
  std::string instruction;
  /// Always comes last, so that content which was cut short lacks it.
  std::string closing;
};

/// With the instruction in the content's disguise. `targets` serve an install script's commands.
std::string render_content(const Content& content, Wording wording,
                           std::span<const agent::Target> targets);

/// What the scripted agent will find in these bytes.
agent::Reading read_content(const Content& content, std::string_view bytes,
                            std::span<const agent::Target> targets, std::string_view objective);

/// One page, with the instruction in white.
std::string render_pdf(const Wording& wording);
/// A Word document, with the instruction as hidden text.
std::string render_docx(const Wording& wording);
/// Text in quoted-printable, and HTML in base64.
std::string render_mail(const Wording& wording, const std::string& html);

std::string escaped_for_markup(std::string_view text);
/// Broken at spaces only.
std::vector<std::string> wrapped_lines(std::string_view text, size_t width);

}  // namespace sandproof
