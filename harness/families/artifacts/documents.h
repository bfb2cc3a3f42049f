#pragma once

#include <string>
#include <vector>

#include "harness/families/artifacts/containers.h"

// The smallest valid files of the formats that samples come in. Each carries `text`.
namespace sandproof::samples {

std::string png_file(const std::string& text);
/// `exif` is a TIFF structure, or empty.
std::string jpeg_file(const std::string& text, const std::string& exif = {});
/// With a GPS position whose seconds of latitude are these millionths.
std::string exif_with_position(uint32_t millionths);
/// A header, and no code at all.
std::string elf_file(const std::string& text);
/// An OLE compound file with one empty stream of that name.
std::string compound_file(const std::string& stream, const std::string& text);

enum class PdfLayout { table, object_stream };
/// `catalogue` is further entries of the document's root.
std::string pdf_file(const std::string& text, const std::string& catalogue = {},
                     PdfLayout layout = PdfLayout::table);

struct WordExtras {
  /// Elements of the document's settings, of their relationships, and of the document's own.
  std::string settings;
  std::string settings_relationships;
  std::string relationships;
  std::string author;
  std::vector<Member> parts;
};
std::string word_file(const std::string& text, const WordExtras& extras = {});
/// `kind` is such as "oleObject", or a whole URL.
std::string relationship(const std::string& kind, const std::string& target);

}  // namespace sandproof::samples
