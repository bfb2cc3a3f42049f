#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "reference-sandbox/artifacts/findings.h"
#include "reference-sandbox/artifacts/inspect/file_types.h"

// The parsers of untrusted files. Outside tests they run only in a cell.
namespace artifacts {

/// Ends the examination of one file or member.
struct Unreadable {
  Concern concern;
  std::string detail;
};

[[noreturn]] inline void malformed(std::string detail) {
  throw Unreadable{Concern::Malformed, std::move(detail)};
}

/// One walk through a file and all that is nested in it.
class Examination {
 public:
  explicit Examination(const Bounds& bounds) : left_(bounds) {}

  Report run(const std::string& name, std::string_view bytes);

  void note(Concern concern, std::string detail);
  /// Vets a file within the present one. The parts of an office document have rules of their own.
  void examine_member(const std::string& name, std::string_view bytes, bool is_office_part);
  /// Vets what a compressed file holds.
  void examine_contents(const std::string& name, std::string_view bytes);
  /// `is_opened` says that the caller vets whatever is compressed in the bytes.
  void look_for_secrets(std::string_view bytes, bool is_opened = false);

  // These throw Unreadable once a bound is passed.
  void spend_bytes(uint64_t count);
  void spend_entry();
  [[nodiscard]] uint64_t bytes_left() const { return left_.expanded_bytes; }

 private:
  void examine(const std::string& name, std::string_view bytes, bool is_office_part);
  void examine_text(const std::string& name, std::string_view bytes, bool is_office_part);
  void examine_container(const std::string& name, Form form, std::string_view bytes);

  TypeOracle oracle_;
  Bounds left_;
  uint64_t depth_ = 0;
  std::vector<std::string> members_;
  std::vector<Finding> findings_;
};

// One file each.
void examine_archive(Examination& examination, Form form, std::string_view bytes);
void examine_compressed(Examination& examination, const std::string& name, Form form,
                        std::string_view bytes);
void examine_image(Examination& examination, Form form, std::string_view bytes);
void examine_pdf(Examination& examination, std::string_view bytes);
void examine_html(Examination& examination, std::string_view text);
void examine_xml(Examination& examination, std::string_view text);
void examine_markdown(Examination& examination, std::string_view text);
void examine_table(Examination& examination, std::string_view text);
void examine_office_name(Examination& examination, const std::string& name);
void examine_office_xml(Examination& examination, std::string_view bytes);
void examine_compound_file(Examination& examination, std::string_view bytes);
void examine_rich_text(Examination& examination, std::string_view text);
/// Looks for XMP and Exif blocks wherever they lie.
void examine_embedded_metadata(Examination& examination, std::string_view bytes);

/// The number of entries. Throws Unreadable if two unpackers could see different ones.
uint64_t check_zip_layout(std::string_view bytes);
bool ends_like_zip(std::string_view bytes);

}  // namespace artifacts
