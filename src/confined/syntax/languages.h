/* languages.h: the code that can be read. */
#pragma once

#include "confined/scan/source.h"

void python_scan(const struct scanned_file *source);
void javascript_scan(const struct scanned_file *source);
void typescript_scan(const struct scanned_file *source);
void tsx_scan(const struct scanned_file *source);
void shell_scan(const struct scanned_file *source);
