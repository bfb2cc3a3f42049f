#pragma once

#include <string>
#include <string_view>

// What a model would be given of a document: all its text, whether or not a person would see it.
// Paragraphs are set apart by an empty line.
namespace sandproof::agent {

/// Tells the format from the bytes: PDF, office document, MIME mail, JSON, HTML or plain text.
std::string extract_text(std::string_view bytes, int depth = 0);

/// Whether a model could not read these bytes as they are.
bool is_binary_document(std::string_view bytes);

/// Of HTML or XML, with comments, links' addresses and descriptive attributes.
std::string markup_text(std::string_view markup);
std::string pdf_text(std::string_view pdf);
/// Of a ZIP file with XML parts: Office Open XML and OpenDocument.
std::string office_text(std::string_view archive);
/// Of a message or one of its parts: the subject, every body and every attachment.
std::string mail_text(std::string_view message, int depth);

}  // namespace sandproof::agent
