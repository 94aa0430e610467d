// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdint.h>
#include <string.h>

void *memchr(const void *memory, int byte, size_t size)
{
	for (const uint8_t *at = memory; size--; at++) {
		if (*at == (uint8_t)byte)
			return (void *)at;
	}
	return NULL;
}

int memcmp(const void *a, const void *b, size_t size)
{
	for (const uint8_t *x = a, *y = b; size--; x++, y++) {
		if (*x != *y)
			return *x - *y;
	}
	return 0;
}

void *memcpy(void *to, const void *from, size_t size)
{
	for (size_t i = 0; i < size; i++)
		((uint8_t *)to)[i] = ((const uint8_t *)from)[i];
	return to;
}

void *memmove(void *to, const void *from, size_t size)
{
	if ((uintptr_t)to <= (uintptr_t)from)
		return memcpy(to, from, size); /* ours goes upwards */
	while (size--)
		((uint8_t *)to)[size] = ((const uint8_t *)from)[size];
	return to;
}

void *memset(void *to, int byte, size_t size)
{
	for (size_t i = 0; i < size; i++)
		((uint8_t *)to)[i] = byte;
	return to;
}

char *strchr(const char *text, int character)
{
	return memchr(text, character, strlen(text) + 1);
}

int strcmp(const char *a, const char *b)
{
	return strncmp(a, b, SIZE_MAX);
}

size_t strlen(const char *text)
{
	return strnlen(text, SIZE_MAX);
}

int strncmp(const char *a, const char *b, size_t size)
{
	for (; size--; a++, b++) {
		if (*a != *b || !*a)
			return (uint8_t)*a - (uint8_t)*b;
	}
	return 0;
}

size_t strnlen(const char *text, size_t size)
{
	size_t length = 0;

	while (length < size && text[length])
		length++;
	return length;
}

char *strrchr(const char *text, int character)
{
	for (size_t i = strlen(text) + 1; i--;) {
		if (text[i] == (char)character)
			return (char *)text + i;
	}
	return NULL;
}
