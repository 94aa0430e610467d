// SPDX-License-Identifier: GPL-2.0-or-later
/* Inbound windows, and reaching another node's by DMA or an outbound one. */
#include <err.h>
#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "backplane/random.h"
#include "rio.h"

#define PAGE 4096
/* Windows are powers of two, on their own alignment. */
#define MAX_INBOUND (4 << 20) /* the kernel's largest block of pages */
#define OUTBOUND (1 << 20)
#define PIECE OUTBOUND
#define ADDRESSES BP_BIT64(34)
#define DMA_SECONDS 5

struct transfer {
	uint8_t id;
	uint64_t address;
	bool write, mapped;
	uint16_t method;
	uint32_t seconds;
	uint8_t *buffer;
};

static void *map_window(uint64_t handle, size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED,
			    mport_file(), handle);

	if (memory == MAP_FAILED)
		err(EXIT_FAILURE, "cannot map the window");
	return memory;
}

static FILE *open_file(const char *path, const char *mode)
{
	FILE *file = path ? fopen(path, mode) : NULL;

	if (path && !file)
		err(EXIT_FAILURE, "%s", path);
	return file;
}

void run_serve(const struct arguments *args)
{
	const char *from = args->options[OPTION_LOAD];
	const char *to = args->options[OPTION_SAVE];
	size_t size = parse_number(args->words[0], "BYTES", 1, MAX_INBOUND);
	struct pollfd ending = { .fd = catch_signals(), .events = POLLIN };
	struct rio_mmap window = { .length = PAGE };
	FILE *load, *save;
	uint8_t *memory;

	while (window.length < size)
		window.length *= 2;
	window.rio_addr =
		number_option(args, OPTION_ADDRESS, 0, ADDRESSES - 1, 0);
	if (window.rio_addr % window.length)
		errx(EXIT_USAGE, "--address must be a multiple of %#llx",
		     window.length);

	load = open_file(from, "r");
	mport_ioctl(RIO_MAP_INBOUND, &window, "open the window");
	memory = map_window(window.handle, window.length);
	if (load && fread(memory, 1, size, load) == size && getc(load) != EOF)
		errx(EXIT_FAILURE, "%s has more than %zu bytes", from, size);
	if (load && ferror(load))
		err(EXIT_FAILURE, "%s", from);
	/* Find out now if it can be written, but keep what it has. */
	if (to && fclose(open_file(to, "a")))
		err(EXIT_FAILURE, "%s", to);

	warnx("serving %#llx bytes at 0x%llx", window.length, window.rio_addr);
	poll(&ending, 1, -1);
	save = open_file(to, "w");
	if (save && (fwrite(memory, 1, size, save) != size || fclose(save)))
		err(EXIT_FAILURE, "%s", to);
	mport_ioctl(RIO_UNMAP_INBOUND, &window.handle, "close the window");
}

static void run_dma(const struct transfer *transfer, size_t size)
{
	struct rio_transfer_io io = {
		.rio_addr = transfer->address,
		.loc_addr = (uintptr_t)transfer->buffer,
		.length = size,
		.rioid = transfer->id,
		.method = transfer->method,
	};
	struct rio_transaction transaction = {
		.block = (uintptr_t)&io,
		.count = 1,
		.transfer_mode = RIO_TRANSFER_MODE_TRANSFER,
		.sync = RIO_TRANSFER_ASYNC,
		.dir = transfer->write ? RIO_TRANSFER_DIR_WRITE
				       : RIO_TRANSFER_DIR_READ,
	};
	int token = ioctl(mport_file(), RIO_TRANSFER, &transaction);
	struct rio_async_tx_wait wait = { token, transfer->seconds * 1000 };

	if (token < 0)
		err(EXIT_FAILURE, "cannot start DMA%s",
		    errno == ENODEV ? " (the kernel needs CONFIG_DMA_ENGINE)"
				    : "");
	/* The Tsi721's driver reports an error only in the kernel's log. */
	if (ioctl(mport_file(), RIO_WAIT_FOR_ASYNC, &wait))
		err(EXIT_FAILURE,
		    "DMA of %zu bytes at 0x%" PRIx64 " of id %u did not finish",
		    size, transfer->address, transfer->id);
}

/*
 * If an IOMMU joins a buffer's pages, the Tsi721's driver leaves the length out
 * of its last descriptor. One page alone is safe.
 */
static bool must_go_by_page(void)
{
	const char *driver =
		read_line(0, MPORTS_FOLDER "/rapidio%u/device/uevent", mport);

	return driver && !strcmp(driver, "DRIVER=tsi721") &&
	       read_line(0, MPORTS_FOLDER "/rapidio%u/device/iommu_group/type",
			 mport);
}

static void move_by_dma(const struct transfer *transfer, size_t size)
{
	bool by_page = must_go_by_page();
	struct transfer rest = *transfer;

	while (size) {
		size_t in_page = PAGE - (uintptr_t)rest.buffer % PAGE;
		size_t part = by_page ? MIN(size, in_page) : size;

		run_dma(&rest, part);
		rest.address += part;
		rest.buffer += part;
		size -= part;
	}
}

#define COPY_AS(type, far, near, write)                                \
	({                                                             \
		type value_;                                           \
		if (write) {                                           \
			__builtin_memcpy(&value_, near, sizeof(type)); \
			*(volatile type *)(far) = value_;              \
		} else {                                               \
			value_ = *(volatile type *)(far);              \
			__builtin_memcpy(near, &value_, sizeof(type)); \
		}                                                      \
		sizeof(type);                                          \
	})

/* One aligned load or store, which is one packet. Returns its size. */
static size_t copy_once(uint8_t *far, uint8_t *near, size_t left, bool write)
{
	if ((uintptr_t)far % 8 == 0 && left >= 8)
		return COPY_AS(uint64_t, far, near, write);
	if ((uintptr_t)far % 4 == 0 && left >= 4)
		return COPY_AS(uint32_t, far, near, write);
	if ((uintptr_t)far % 2 == 0 && left >= 2)
		return COPY_AS(uint16_t, far, near, write);
	return COPY_AS(uint8_t, far, near, write);
}

static void move_by_window(const struct transfer *transfer, size_t size)
{
	size_t offset = transfer->address % OUTBOUND;
	struct rio_mmap window = { .rioid = transfer->id,
				   .rio_addr = transfer->address - offset,
				   .length = OUTBOUND };
	uint8_t *memory, last;

	mport_ioctl(RIO_MAP_OUTBOUND, &window, "open an outbound window");
	memory = map_window(window.handle, OUTBOUND);
	for (size_t done = 0; done < size;)
		done += copy_once(memory + offset + done,
				  transfer->buffer + done, size - done,
				  transfer->write);
	/* A read cannot pass the writes before it. */
	if (transfer->write)
		copy_once(memory + offset + size - 1, &last, 1, false);
	munmap(memory, OUTBOUND);
	mport_ioctl(RIO_UNMAP_OUTBOUND, &window.handle, "close the window");
}

static struct transfer parse_transfer(const struct arguments *args, bool write)
{
	static const uint16_t methods[] = { RIO_EXCHANGE_NWRITE_R,
					    RIO_EXCHANGE_NWRITE_R_ALL,
					    RIO_EXCHANGE_NWRITE };
	static uint8_t buffer[PIECE + PAGE] __attribute__((aligned(PAGE)));
	const char *method = args->options[OPTION_METHOD];

	if (args->options[OPTION_MAPPED] &&
	    (method || args->options[OPTION_TIMEOUT]))
		errx(EXIT_USAGE, "--method and --timeout are for DMA");
	return (struct transfer){
		.id = parse_endpoint(args, args->words[0]),
		.address = parse_number(args->words[1], "ADDRESS", 0,
					ADDRESSES - 1),
		.write = write,
		.mapped = args->options[OPTION_MAPPED],
		.method = methods[parse_choice(method ?: "last", "--method",
					       "last|all|none")],
		.seconds = number_option(args, OPTION_TIMEOUT, 1, MAX_SECONDS,
					 DMA_SECONDS),
		.buffer = buffer +
			  number_option(args, OPTION_SKEW, 0, PAGE - 1, 0),
	};
}

/* The most to move next: a piece stays within one outbound window. */
static size_t room(const struct transfer *transfer)
{
	return PIECE - (transfer->mapped ? transfer->address % OUTBOUND : 0);
}

static void move(struct transfer *transfer, size_t size)
{
	if (transfer->address + size > ADDRESSES)
		errx(EXIT_FAILURE,
		     "the data runs past the last 34-bit address");
	(transfer->mapped ? move_by_window : move_by_dma)(transfer, size);
	transfer->address += size;
}

void run_read(const struct arguments *args)
{
	struct transfer transfer = parse_transfer(args, false);
	uint64_t left = parse_number(args->words[2], "BYTES", 0,
				     ADDRESSES - transfer.address);

	while (left) {
		size_t size = MIN(left, room(&transfer));

		move(&transfer, size);
		if (fwrite(transfer.buffer, 1, size, stdout) != size)
			err(EXIT_FAILURE, "standard output");
		left -= size;
	}
}

void run_write(const struct arguments *args)
{
	struct transfer transfer = parse_transfer(args, true);
	size_t size;

	while ((size = fread(transfer.buffer, 1, room(&transfer), stdin)))
		move(&transfer, size);
	if (ferror(stdin))
		err(EXIT_FAILURE, "standard input");
}

void run_bench(const struct arguments *args)
{
	static uint64_t expected[PIECE / sizeof(uint64_t)];
	struct transfer transfer = parse_transfer(args, true);
	size_t size = parse_number(args->words[2], "BYTES", 1, PIECE);
	/* So that what an earlier run left there cannot pass. */
	uint64_t seed = 1e9 * seconds_now();
	unsigned int writes = 0;
	double start, took;

	for (size_t i = 0; i < sizeof(expected) / sizeof(*expected); i++)
		expected[i] = bp_random(&seed);
	memcpy(transfer.buffer, expected, size);
	start = seconds_now();
	do {
		move_by_dma(&transfer, size);
		writes++;
		took = seconds_now() - start;
	} while (took < 1);

	memset(transfer.buffer, 0, size);
	transfer.write = false;
	move_by_dma(&transfer, size);
	if (memcmp(transfer.buffer, expected, size))
		errx(EXIT_FAILURE, "the window does not hold what was written");
	printf("Throughput: %.0f MB/s (%u writes of %zu bytes)\n",
	       1e-6 * writes * size / took, writes, size);
}
