/* What gcc may call even in freestanding code, for a toolchain that comes with no C library. */
#include <stddef.h>

void *memset(void *target, int value, size_t size)
{
    volatile unsigned char *to = target; /* volatile, or the loop becomes a call to itself */
    while (size--) *to++ = (unsigned char)value;
    return target;
}

void *memcpy(void *target, const void *source, size_t size)
{
    volatile unsigned char *to = target;
    const unsigned char *from = source;
    while (size--) *to++ = *from++;
    return target;
}

void *memmove(void *target, const void *source, size_t size)
{
    volatile unsigned char *to = target;
    const unsigned char *from = source;
    if (target < source) return memcpy(target, source, size);
    while (size--) to[size] = from[size];
    return target;
}
