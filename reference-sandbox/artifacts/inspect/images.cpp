// Where a picture was taken, and by whom.

#include <re2/re2.h>

#include "reference-sandbox/artifacts/inspect/bytes.h"
#include "reference-sandbox/egress/inspection/compression.h"

namespace artifacts {
namespace {

constexpr std::string_view kExifMark{"Exif\0\0", 6};

enum class ExifDirectory { Main, Details, Position };

void examine_exif_directory(Examination& examination, std::string_view tiff, uint64_t at,
                            ExifDirectory kind) {
  constexpr uint64_t kDetails = 0x8769;
  constexpr uint64_t kPosition = 0x8825;
  constexpr uint64_t kLatitude = 2;
  constexpr uint64_t kLongitude = 4;
  constexpr std::array<uint64_t, 3> kPeople = {0x013b, 0x9c9d, 0xa430};  // Artist, author, owner.
  const auto order = tiff.starts_with("MM") ? std::endian::big : std::endian::little;
  for (uint64_t index = 0, count = number_at(tiff, at, 2, order); index < count; ++index) {
    const std::string_view field = slice(tiff, at + 2 + 12 * index, 12);
    const uint64_t tag = number_at(field, 0, 2, order);
    const uint64_t size = number_at(field, 4, 4, order);
    const uint64_t value = number_at(field, 8, 4, order);
    if (kind == ExifDirectory::Position) {
      if (tag == kLatitude || tag == kLongitude) {
        examination.note(Concern::Location, "Exif data with a GPS position");
      }
    } else if (tag == kPosition) {
      examine_exif_directory(examination, tiff, value, ExifDirectory::Position);
    } else if (tag == kDetails && kind == ExifDirectory::Main) {
      examine_exif_directory(examination, tiff, value, ExifDirectory::Details);
    } else if (std::ranges::count(kPeople, tag) > 0) {
      const auto name = size <= 4 ? field.substr(8, size) : slice(tiff, value, size);
      if (name.find_first_not_of(std::string_view(" \0", 2)) != kNowhere) {
        examination.note(Concern::Author, "Exif data with a person's name");
      }
    }
  }
}

void examine_exif(Examination& examination, std::string_view tiff) {
  constexpr int kMostPages = 1000;
  const auto order = tiff.starts_with("MM") ? std::endian::big : std::endian::little;
  uint64_t at = number_at(tiff, 4, 4, order);
  for (int page = 0; at != 0; ++page) {
    if (page == kMostPages) {
      malformed("its Exif directories do not end");
    }
    examine_exif_directory(examination, tiff, at, ExifDirectory::Main);
    at = number_at(tiff, at + 2 + 12 * number_at(tiff, at, 2, order), 4, order);
  }
}

void examine_png_text(Examination& examination, std::string_view type, std::string_view data) {
  const std::string_view keyword = data.substr(0, data.find('\0'));
  if (keyword == "Author") {
    examination.note(Concern::Author, "a text chunk names the author");
  } else if (keyword.starts_with("exif:GPSL") || keyword == "Raw profile type exif" ||
             keyword == "Raw profile type APP1") {
    examination.note(Concern::Location, "Exif data in a text chunk, which can hold a position");
  }
  size_t at = keyword.size() + 2;
  if (type == "iTXt" && number_at(data, at - 1, 1) != 0) {
    at = data.find('\0', data.find('\0', at + 1) + 1) + 1;  // Past the language and translation.
  } else if (type != "zTXt") {
    return;
  }
  std::string text;
  inspection::Inflater().inflate(data.substr(std::min(at, data.size())), inspection::Format::kZlib,
                                 examination.bytes_left(), text);
  examination.spend_bytes(text.size());
  examine_embedded_metadata(examination, text);
  examination.look_for_secrets(text);
}

void examine_png(Examination& examination, std::string_view bytes) {
  uint64_t at = 8;
  for (std::string_view type; type != "IEND";) {
    type = slice(bytes, at + 4, 4);
    const auto data = slice(bytes, at + 8, number_at(bytes, at, 4, std::endian::big));
    if (type == "eXIf") {
      examine_exif(examination, data);
    } else if (is_among(type, "tEXt zTXt iTXt")) {
      examine_png_text(examination, type, data);
    }
    at += 12 + data.size();
  }
  if (at < bytes.size()) {
    examination.note(Concern::Disguise, "other data follows the picture");
  }
}

void examine_webp(Examination& examination, std::string_view bytes) {
  for (uint64_t at = 12; at < bytes.size();) {
    const auto data = slice(bytes, at + 8, number_at(bytes, at + 4, 4));
    if (bytes.substr(at, 4) == "EXIF" && !data.starts_with(kExifMark)) {
      examine_exif(examination, data);
    }
    at += 8 + data.size() + data.size() % 2;
  }
}

}  // namespace

void examine_embedded_metadata(Examination& examination, std::string_view bytes) {
  for (size_t at = 0; (at = bytes.find(kExifMark, at)) != kNowhere;) {
    at += kExifMark.size();
    if (is_among(bytes.substr(at, 2), "II MM")) {
      examine_exif(examination, bytes.substr(at));
    }
  }
  if (holds(bytes, ":GPSLatitude") || holds(bytes, ":GPSLongitude")) {
    examination.note(Concern::Location, "XMP data with a GPS position");
  }
  static const RE2 creator(R"(<dc:creator[^>]*>\s*(<rdf:[^>]*>\s*)*[^<\s])", RE2::Latin1);
  if (RE2::PartialMatch({bytes.data(), bytes.size()}, creator)) {
    examination.note(Concern::Author, "XMP data names the author");
  }
}

void examine_image(Examination& examination, Form form, std::string_view bytes) {
  examine_embedded_metadata(examination, bytes);
  if (form == Form::Png) {
    examine_png(examination, bytes);
  } else if (form == Form::Webp) {
    examine_webp(examination, bytes);
  } else if (form == Form::Tiff) {
    examine_exif(examination, bytes);
  } else if (form == Form::Jpeg ? !holds(bytes, "\xff\xda") || !holds(bytes, "\xff\xd9")
                                : !bytes.ends_with(';')) {
    malformed("the picture is incomplete");
  }
}

}  // namespace artifacts
