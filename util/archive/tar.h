/* libarchive, loaded on first use. */
#pragma once

#include "base/library.h"

#include <archive.h>
#include <archive_entry.h>

/* clang-format off */
#define TAR_FUNCTIONS(each) \
	each(write_new) each(write_set_format_pax_restricted) each(write_add_filter_by_name) each(write_set_filter_option) \
	each(read_set_options) each(write_open_fd) each(write_header) each(write_data) each(write_close) each(write_free) each(error_string) \
	each(read_new) each(read_support_format_tar) each(read_support_filter_gzip) each(read_support_filter_bzip2) \
	each(read_support_filter_xz) each(read_support_filter_zstd) each(read_open_fd) each(read_next_header) \
	each(read_data) each(read_free) each(entry_new) each(entry_free) each(entry_copy_pathname) each(entry_copy_symlink) \
	each(entry_set_mode) each(entry_set_size) each(entry_set_mtime) each(entry_pathname) each(entry_filetype) \
	each(entry_size) each(entry_mtime) each(entry_hardlink)
/* clang-format on */
#define TAR_POINTER(name) LIBRARY_POINTER(archive_, name)

struct tar_library {
	TAR_FUNCTIONS(TAR_POINTER)
};

/* NULL after an error. */
const struct tar_library *tar_library(void);
