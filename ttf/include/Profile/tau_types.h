/* The integer types of TAU's trace library. */
#ifndef TAUSHIM_TAU_TYPES_H
#define TAUSHIM_TAU_TYPES_H

/* NOLINTBEGIN(modernize-use-using): this header is C. */
typedef char x_int8;
typedef short x_int16;
typedef int x_int32;
typedef long long x_int64;
typedef unsigned char x_uint8;
typedef unsigned short x_uint16;
typedef unsigned int x_uint32;
typedef unsigned long long x_uint64;
/* NOLINTEND(modernize-use-using) */

#endif
