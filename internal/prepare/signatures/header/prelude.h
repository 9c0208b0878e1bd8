// What headers expect of the compiler and the C library.
#define __STDC__ 1
#define __STDC_HOSTED__ 1
#define __STDC_VERSION__ 199901L
#define __linux__ 1
#define __linux 1
#define __unix__ 1
#define __ELF__ 1
#define __GNUC__ 4
#define __GNUC_MINOR__ 2
#define __GNUC_PATCHLEVEL__ 1
#define __ORDER_LITTLE_ENDIAN__ 1234
#define __ORDER_BIG_ENDIAN__ 4321
#define __LITTLE_ENDIAN 1234
#define __BIG_ENDIAN 4321
#define __BYTE_ORDER __BYTE_ORDER__
#define LITTLE_ENDIAN 1234
#define BIG_ENDIAN 4321
#define BYTE_ORDER __BYTE_ORDER__
#define __SIZEOF_LONG__ __SIZEOF_POINTER__
#define __SIZEOF_SIZE_T__ __SIZEOF_POINTER__
#define __SIZEOF_INT__ 4
#define __CHAR_BIT__ 8
#define __SIZE_TYPE__ unsigned long
#define __PTRDIFF_TYPE__ long
#define __WCHAR_TYPE__ int
#define __extension__
#define __declspec(x)
#define __cdecl
#define __stdcall
#define __BEGIN_DECLS
#define __END_DECLS
#define __THROW
#define __P(x) x
#define NULL 0
#define bool _Bool
#define true 1
#define false 0
#define static_assert _Static_assert
#define offsetof(type, member) 0

#define CHAR_BIT 8
#define SCHAR_MAX 127
#define UCHAR_MAX 255
#define SHRT_MIN (-32768)
#define SHRT_MAX 32767
#define USHRT_MAX 65535
#define INT_MIN (-2147483647 - 1)
#define INT_MAX 2147483647
#define UINT_MAX 4294967295U
#define LLONG_MAX 9223372036854775807LL
#define ULLONG_MAX 18446744073709551615ULL
#define UINT8_MAX UCHAR_MAX
#define UINT16_MAX USHRT_MAX
#define INT32_MIN INT_MIN
#define INT32_MAX INT_MAX
#define UINT32_MAX UINT_MAX
#define INT64_MAX LLONG_MAX
#define UINT64_MAX ULLONG_MAX
#if __SIZEOF_POINTER__ == 8
#define __LP64__ 1
#define _LP64 1
#define __WORDSIZE 64
#define LONG_MAX 9223372036854775807L
#define ULONG_MAX 18446744073709551615UL
#else
#define __WORDSIZE 32
#define LONG_MAX 2147483647L
#define ULONG_MAX 4294967295UL
#endif
#define SIZE_MAX ULONG_MAX
#define UINTPTR_MAX ULONG_MAX
#define INTPTR_MAX LONG_MAX
#define UINT32_C(n) n##U
#define INT64_C(n) n##LL
#define UINT64_C(n) n##ULL
#define PATH_MAX 4096
#define FILENAME_MAX 4096
#define BUFSIZ 8192

int __predefined_declarator;
typedef unsigned long __predefined_size_t;
typedef long __predefined_ptrdiff_t;
typedef int __predefined_wchar_t;

typedef signed char int8_t, int_least8_t, int_fast8_t;
typedef unsigned char uint8_t, uint_least8_t, uint_fast8_t, u_int8_t, u_char;
typedef short int16_t, int_least16_t;
typedef unsigned short uint16_t, uint_least16_t, u_int16_t, u_short, char16_t;
typedef int int32_t, int_least32_t, wchar_t, pid_t;
typedef unsigned uint32_t, uint_least32_t, u_int32_t, u_int, char32_t, wint_t, mode_t, uid_t, gid_t, socklen_t;
typedef long long int64_t, int_least64_t, int_fast64_t, intmax_t, off64_t;
typedef unsigned long long uint64_t, uint_least64_t, uint_fast64_t, u_int64_t, uintmax_t, dev_t;
typedef long ssize_t, ptrdiff_t, intptr_t, int_fast16_t, int_fast32_t, off_t, time_t, clock_t;
typedef unsigned long size_t, uintptr_t, uint_fast16_t, uint_fast32_t, u_long, ino_t, pthread_t;
typedef struct _IO_FILE FILE;
typedef void *__builtin_va_list, *va_list;
typedef long jmp_buf[__JUMP_WORDS], sigjmp_buf[__JUMP_WORDS];
struct timeval { long tv_sec, tv_usec; };
struct timespec { long tv_sec, tv_nsec; };
struct tm { int tm_sec, tm_min, tm_hour, tm_mday, tm_mon, tm_year, tm_wday, tm_yday, tm_isdst; long tm_gmtoff; const char *tm_zone; };
