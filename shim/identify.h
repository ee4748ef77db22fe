#pragma once

/* The back end for the library with the handle `library`, which was loaded from `path`. Null, with `*doubt`
 * set, unless we are certain: a wrong guess would misread the application's arguments. */
const char* back_end_for(void* library, const char* path, const char** doubt);
