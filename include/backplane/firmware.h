/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How the launcher and a firmware talk. docs/firmware.md has the details. */
#ifndef BACKPLANE_FIRMWARE_H
#define BACKPLANE_FIRMWARE_H

/*
 * A node's role is a device-tree blob in this fw_cfg file:
 *
 *     / {
 *         compatible = "backplane,role";
 *         node-name = "a";
 *         seed = /bits/ 64 <1>;
 *         devices { ht0 { devfn = <0x08>; }; };   on the root bus
 *         nodes { a { number = <0>; }; b { number = <1>; }; };
 *     };
 */
#define ROLE_FILE       "opt/backplane/role"
#define ROLE_COMPATIBLE "backplane,role"
#define ROLE_NODE_NAME  "node-name"
#define ROLE_SEED       "seed"
#define ROLE_DEVICES    "devices"
#define ROLE_DEVFN      "devfn"
#define ROLE_NODES      "nodes"
#define ROLE_NUMBER     "number"

/*
 * A rapidio-endpoint among the devices may have these cells. Only a host has
 * the first, and heeds the others.
 */
#define ROLE_RIO_HOST     "rapidio-host" /* its number among the hosts */
#define ROLE_RIO_ID_BITS  "rapidio-id-bits"
#define ROLE_RIO_VIRTUALS "rapidio-virtuals"
#define ROLE_RIO_PATIENCE "rapidio-patience-ms"
#define ROLE_RIO_STATIC   "rapidio-static" /* 0 or 1, as is the next */
#define ROLE_RIO_TREE     "rapidio-tree"

#define ROLE_RIO_HOSTS 8

/*
 * And its fabric, in which it is device 0: a string for each device; two cells
 * for each, its kind and its node's number; and four for each link, which are
 * the device and the port at either end.
 */
#define ROLE_RIO_NAMES   "rapidio-names"
#define ROLE_RIO_DEVICES "rapidio-devices"
#define ROLE_RIO_LINKS   "rapidio-links"

enum RoleRioKind {
    ROLE_RIO_SWITCH,
    ROLE_RIO_FIRMWARE, /* an endpoint under this firmware */
    ROLE_RIO_OTHER,
};

/*
 * The monitor serves people and programs on one serial line. A program sends
 * MONITOR_BEGIN, a command line and a newline, which are not echoed. It gets
 * MONITOR_BEGIN, the command's output, MONITOR_END, the exit status in decimal
 * and a newline. Everything outside such an answer is the node's log.
 */
#define MONITOR_BEGIN  '\x02'
#define MONITOR_END    '\x03'
#define MONITOR_STDERR '\x0e' /* within an answer: error output follows */
#define MONITOR_STDOUT '\x0f'
#define MONITOR_BOOT   '\x01' /* the first byte of every boot */
#define MONITOR_READY  '\x06' /* links are trained and commands are welcome */

/* Sent during an answer, this ends the command's waiting, with status 130. */
#define MONITOR_INTERRUPT '\x03'

/* Words are split at spaces, with a shell's '...', "..." and backslash. */
#define MONITOR_MAX_LINE 1024

#endif
