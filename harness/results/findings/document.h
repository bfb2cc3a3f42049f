#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>

// JSON and TOML texts, read as data and written back with as little change as can be.
namespace sandproof::findings {

using Document = nlohmann::ordered_json;

/// A template of a JSON or TOML file, told apart by `name`; nothing if it does not parse. In JSON,
/// a placeholder may stand for a value.
std::optional<Document> read_document(const std::string& name, const std::string& text);
/// `original` is the text that the document was read from, or empty.
std::string write_document(const std::string& name, const std::string& original,
                           const Document& document);
/// In a fix's JSON, a string that is one placeholder stands for that placeholder's value.
Document with_bare_placeholders(Document value);

}  // namespace sandproof::findings
