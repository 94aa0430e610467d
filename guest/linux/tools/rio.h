/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The rio tool. What fails here says why and ends the program, unless noted. */
#ifndef GUEST_TOOLS_RIO_H
#define GUEST_TOOLS_RIO_H

#include <linux/rio_mport_cdev.h>
#include <stdio.h>

#include "backplane/rapidio-packet.h"
#include "backplane/rapidio-regs.h"
#include "cli.h"
#include "common.h"

/* Linux's Tsi721 driver knows only 8-bit ids. */
#define ANY_ID 0xff
#define MAX_MPORTS 8
#define MAX_SECONDS 1000000

#define MPORTS_FOLDER "/sys/class/rapidio_port"
#define DEVICES_FOLDER "/sys/bus/rapidio/devices"

enum option_id {
	OPTION_ADDRESS,
	OPTION_COUNT,
	OPTION_HELP,
	OPTION_HOPS,
	OPTION_LOAD,
	OPTION_MAPPED,
	OPTION_METHOD,
	OPTION_MPORT,
	OPTION_SAVE,
	OPTION_SKEW,
	OPTION_TIMEOUT,
	OPTIONS,
};

/* Where a request goes. */
struct target {
	bool local;
	uint8_t id, hops;
};

#define LOCAL ((struct target){ .local = true })

/* A device that the kernel knows. */
struct device {
	char name[RIO_MAX_DEVNAME_SZ + 1];
	struct target target;
	uint32_t tag;
	bool is_switch;
};

/* rio.c. Everything acts on one adapter, which a TARGET may choose. */
extern unsigned int mport;
int mport_file(void);
void mport_ioctl(unsigned long request, void *argument, const char *what);
bool mport_exists(unsigned int number);

/* rio-devices.c */
/* Line NUMBER, from 0, of a file. NULL if there is none. The next reuses it. */
const char *read_line(unsigned int number, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
/* Those of the adapter, and then one without a name. */
const struct device *list_devices(void);
const struct device *find_endpoint(uint8_t id);
uint32_t tag_in_name(const char *name);
struct target parse_target(const struct arguments *args, const char *text);
uint8_t parse_endpoint(const struct arguments *args, const char *text);
void add_device(struct target target, uint32_t tag, bool is_switch);
/* Brings the adapter's interface up, if it has one that is down. */
void open_rionet(void);

/* rio-registers.c */
/* Returns false if there is no answer. */
bool try_register(struct target target, uint32_t offset, uint32_t *value);
uint32_t get_register(struct target target, uint32_t offset);
void set_register(struct target target, uint32_t offset, uint32_t value);

/* Where a device's blocks of registers are; 0 for one that it lacks. */
struct blocks {
	uint32_t serial, stride, errors;
};

struct blocks find_blocks(struct target target);
uint32_t port_register(const struct blocks *blocks, unsigned int port,
		       uint32_t offset);
bool port_is_up(struct target target, const struct blocks *blocks,
		unsigned int port);
uint32_t general_control(struct target target);

/* rio-events.c */
void ring_doorbell(uint8_t id, uint16_t info);

void run_add(const struct arguments *args);
void run_doorbells(const struct arguments *args);
void run_get(const struct arguments *args);
void run_greet(const struct arguments *args);
void run_list(const struct arguments *args);
void run_port_writes(const struct arguments *args);
void run_ports(const struct arguments *args);
void run_read(const struct arguments *args);
void run_receive(const struct arguments *args);
void run_remove(const struct arguments *args);
void run_ring(const struct arguments *args);
void run_scan(const struct arguments *args);
void run_send(const struct arguments *args);
void run_serve(const struct arguments *args);
void run_set(const struct arguments *args);
void run_write(const struct arguments *args);
void run_bench(const struct arguments *args);

/* Prints the names of the bits of SRIO_ERROR_DETECT, each after a space. */
void print_port_errors(uint32_t detected);

#endif
