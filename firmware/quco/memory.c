// The functions that a compiler may call to copy and clear objects.

#include <stddef.h>
#include <stdint.h>

typedef uint32_t __attribute__((may_alias)) Word;

void* memset(void* destination, int value, size_t bytes) {
  unsigned char* to = destination;
  unsigned char* const end = to + bytes;
  if (((uintptr_t)to | bytes) % sizeof(Word) == 0) {
    for (; to != end; to += sizeof(Word)) *(Word*)to = (unsigned char)value * 0x01010101U;
  }
  while (to != end) *to++ = (unsigned char)value;
  return destination;
}

void* memcpy(void* destination, const void* source, size_t bytes) {
  unsigned char* to = destination;
  unsigned char* const end = to + bytes;
  const unsigned char* from = source;
  if (((uintptr_t)to | (uintptr_t)from | bytes) % sizeof(Word) == 0) {
    for (; to != end; to += sizeof(Word), from += sizeof(Word)) *(Word*)to = *(const Word*)from;
  }
  while (to != end) *to++ = *from++;
  return destination;
}
