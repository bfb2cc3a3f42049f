#include "reference-sandbox/artifacts/inspect/examination.h"

#include <re2/re2.h>

#include "common/secrets.h"
#include "common/text.h"
#include "reference-sandbox/artifacts/inspect/bytes.h"
#include "reference-sandbox/egress/inspection/scanner.h"

namespace artifacts {
namespace {

bool is_container(Form form) { return form >= Form::Zip && form <= Form::Zstd; }

/// Readers of zip and PDF files find theirs behind other data.
bool has_second_form(Form form, std::string_view bytes) {
  return !is_container(form) &&
         (ends_like_zip(bytes) || (form != Form::Pdf && holds(bytes.substr(0, 1024), "%PDF-") &&
                                   holds(bytes, "endobj") && holds(bytes, "/Root")));
}

/// What a browser takes for a page when it has only the bytes to go by.
bool begins_like_page(std::string_view text) {
  static const RE2 page(R"((?i)^\s*<(!doctype html|html|head|body|script|iframe|svg)[\s>/])",
                        RE2::Latin1);
  return RE2::PartialMatch({text.data(), text.size()}, page);
}

}  // namespace

Report Examination::run(const std::string& name, std::string_view bytes) {
  examine(name, bytes, false);
  return {oracle_.media_type(bytes), findings_};
}

void Examination::note(Concern concern, std::string detail) {
  if (std::ranges::count(findings_, concern, &Finding::concern) > 0) {
    return;
  }
  Finding finding{concern, common::join(members_, " > "), std::move(detail)};
  // Both can quote the file, and they go into logs.
  for (std::string* text : {&finding.member, &finding.detail}) {
    if (inspection::scan(*text)) {
      *text = "(withheld)";
    }
  }
  findings_.push_back(std::move(finding));
}

void Examination::spend_bytes(uint64_t count) {
  if (count > left_.expanded_bytes) {
    left_.expanded_bytes = 0;
    throw Unreadable{Concern::Expansion, "it unpacks to more than is allowed"};
  }
  left_.expanded_bytes -= count;
}

void Examination::spend_entry() {
  if (left_.entries == 0) {
    throw Unreadable{Concern::Entries, "it has more entries than are allowed"};
  }
  --left_.entries;
}

void Examination::look_for_secrets(std::string_view bytes, bool is_opened) {
  using Type = inspection::Finding::Type;
  // Nothing more can change the outcome, and a bomb should not cost more than it must.
  if (!std::ranges::all_of(findings_, can_be_allowed, &Finding::concern)) {
    return;
  }
  const auto found = inspection::scan(bytes);
  if (!found) {
    return;
  }
  if (found->type == Type::kSecret) {
    note(Concern::Secret, found->describe());
    return;
  }
  if (!is_opened) {
    note(found->type == Type::kOpaque ? Concern::UnknownType : Concern::Expansion,
         found->describe());
  }
  // The scan stopped at the obstacle.
  if (const auto match = common::find_secret(bytes)) {
    note(Concern::Secret, std::string(match->kind));
  }
}

void Examination::examine_member(const std::string& name, std::string_view bytes,
                                 bool is_office_part) {
  members_.push_back(name);
  examine(name, bytes, is_office_part);
  members_.pop_back();
}

void Examination::examine_contents(const std::string& name, std::string_view bytes) {
  const uint64_t shared_level = form_of(bytes) == Form::Tar ? 1 : 0;
  depth_ -= shared_level;
  examine(name, bytes, false);
  depth_ += shared_level;
}

void Examination::examine(const std::string& name, std::string_view bytes, bool is_office_part) {
  const Form form = form_of(bytes);
  const std::string extension = extension_of(name);
  // libmagic is slow over text, where it has nothing to add.
  const std::string type = form == Form::Text ? "text" : oracle_.media_type(bytes);
  const bool is_program = is_program_type(type) || bytes.starts_with("\177ELF") ||
                          (form == Form::Unknown && bytes.starts_with("MZ"));
  if (is_program || is_program_extension(extension)) {
    note(Concern::Executable, is_program ? "a program of type " + type : "a ." + extension);
  }
  if ((bytes.starts_with("#!") && !bytes.starts_with("#![")) || is_script_extension(extension)) {
    note(Concern::Script, "a file that runs when it is opened");
  }
  if (form_promised_by(extension).value_or(form) != form && !bytes.empty()) {
    note(Concern::Disguise, common::concat("it is named .", extension, " but is ", type));
  } else if (has_second_form(form, bytes)) {
    note(Concern::Disguise, "it is a zip or PDF file as well as " + type);
  }
  try {
    // One stray byte makes it no text, but stops no browser or spreadsheet.
    if (form == Form::Text || form == Form::Unknown) {
      examine_text(name, bytes, is_office_part);
    }
    if (is_container(form)) {
      examine_container(name, form, bytes);
    } else if (form == Form::Pdf) {
      examine_pdf(*this, bytes);
    } else if (form == Form::CompoundFile) {
      examine_compound_file(*this, bytes);
    } else if (form >= Form::Jpeg && form <= Form::Tiff) {
      examine_image(*this, form, bytes);
    } else if (form == Form::Unknown && !is_program &&
               !(is_office_part && (holds(name, "/printerSettings/") || holds(name, "/fonts/")))) {
      note(Concern::UnknownType, "there is no way to look into " + type);
    }
  } catch (const Unreadable& obstacle) {
    note(obstacle.concern, obstacle.detail);
  }
  look_for_secrets(bytes, is_container(form));
}

void Examination::examine_container(const std::string& name, Form form, std::string_view bytes) {
  if (depth_ >= left_.depth) {
    throw Unreadable{Concern::Nesting, "archives are nested more deeply than is allowed"};
  }
  ++depth_;
  try {
    if (form == Form::Zip || form == Form::Tar) {
      examine_archive(*this, form, bytes);
    } else {
      examine_compressed(*this, name, form, bytes);
    }
  } catch (const Unreadable& obstacle) {
    note(obstacle.concern, obstacle.detail);
  }
  --depth_;
}

void Examination::examine_text(const std::string& name, std::string_view bytes,
                               bool is_office_part) {
  const std::string text = narrowed(bytes);
  const std::string extension = extension_of(name);
  const bool begins_with_tag = common::trim(text).starts_with('<');
  if (text.size() + 3 < bytes.size()) {
    look_for_secrets(text);
  }
  if (is_among(extension, "md markdown mdx")) {
    examine_markdown(*this, text);
  } else if (is_among(extension, "html htm xhtml xht shtml svg css") || begins_like_page(text)) {
    examine_html(*this, text);
  } else if (begins_with_tag) {
    examine_xml(*this, text);
  }
  if (is_among(extension, "mht mhtml eml")) {
    note(Concern::UnknownType, "there is no way to look into a MIME message");
  }
  if (is_among(extension, "txt log csv tsv json") && begins_like_page(text)) {
    note(Concern::Disguise, common::concat("it is named .", extension, " but is a web page"));
  }
  if (is_among(extension, "csv tsv tab")) {
    examine_table(*this, text);
  }
  if (text.starts_with("{\\rt")) {
    examine_rich_text(*this, text);
  }
  if (is_office_part && (begins_with_tag || extension == "rels") && !text.empty()) {
    examine_office_xml(*this, bytes);
  }
}

}  // namespace artifacts
