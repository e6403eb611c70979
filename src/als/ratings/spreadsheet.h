#pragma once

#include <string_view>

// A spreadsheet that opens a CSV file takes 007 for 7, rounds long numbers, makes dates of 1-2 and MAR1, and runs what
// begins with =, +, - or @. An apostrophe in front keeps a cell text.

namespace convoy::als {

inline constexpr char kTextMark = '\'';

/// Whether an id is written with the mark.
bool needs_text_mark(std::string_view id);

/// The id in a cell: without a mark that it needs, and without the ="..." that other programs put around it. Throws an
/// InputError for one that a spreadsheet has rounded, such as 1.23457E+17.
std::string_view id_in_cell(std::string_view cell);

}  // namespace convoy::als
