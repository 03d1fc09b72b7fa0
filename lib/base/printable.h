// Keeps a user's text from forging a line of a listing, a log or a mail, or driving a terminal.
#pragma once

#include <cstddef>
#include <string>

#include <absl/strings/string_view.h>

namespace hpcsched {

// The bytes of the control character or Unicode line separator that `text` starts with, or 0.
size_t ControlLength(absl::string_view text);

// Replaces each such character from `start` on with '?'. Returns how many characters that part
// then has.
size_t MakePrintable(std::string& text, size_t start = 0);

std::string Printable(absl::string_view text);
// The same for each line of a script that is shown on a terminal. Tabs stay.
std::string PrintableLines(absl::string_view text);

}  // namespace hpcsched
