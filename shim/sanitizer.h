#pragma once

/* The option that lets a program with AddressSanitizer start under a preload. */
#define ALLOW_PRELOAD "verify_asan_link_order=0"
