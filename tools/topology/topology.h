/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a topology file describes. docs/topology.md is its manual. */
#ifndef TOOLS_TOPOLOGY_H
#define TOOLS_TOPOLOGY_H

#include "topology/fabric.h"
#include "topology/quantity.h"

#define MAX_NODES 256

/* Devices take slots 1 to 28 of the root bus; the rest are the machine's. */
#define DEVICE_SLOTS  28
#define PCI_FUNCTIONS 8
#define MAX_DEVICES   (DEVICE_SLOTS * PCI_FUNCTIONS)

enum {
    FAULT_DELAY,
    FAULT_JITTER,
    FAULT_LOSS,
    FAULT_BIT_ERROR_RATE,
    FAULT_RATE,
    FAULT_PACE,
    FAULT_CHECKSUMS,
    FAULT_COUNT,
};

typedef struct FaultKind {
    const char *name;     /* in a file, and as an option */
    const char *property; /* of the cable */
    Quantity quantity;
    const char *example;
    const char *help;
} FaultKind;

extern const FaultKind fault_kinds[FAULT_COUNT];

typedef struct Property {
    char *name;
    char *value;
    int line;
} Property;

/* What the launcher must know of a fabric's device, to set its defaults. */
typedef struct DeviceKind {
    const char *type;
    const char *cable_property;
    const char *number_property; /* takes the node's number */
    const char *name_property;   /* and its name */
    bool is_seeded;
    bool is_switch; /* its cables, and what it reports, are portN and portN-* */
    bool needs_cable;
    bool trains;      /* it reports `up` */
    unsigned bar_mib; /* room for its BARs, if they need more than 2 MiB */
    const Fabric *fabric;
} DeviceKind;

typedef struct Device {
    char *name;
    char *type;
    const DeviceKind *kind; /* NULL unless it belongs to a fabric */
    int line;
    GPtrArray *properties;
    unsigned devfn;
    bool shares_slot;
    bool
        hotplug; /* a root port has that address, and the device is behind it */
    struct LinkEnd *end; /* if it is cabled, and no switch */
    GPtrArray *ends;     /* all that are */
    bool traced;
    bool is_rapidio_host;
    unsigned rapidio_host;   /* its number among those of its fabric */
    struct Network *network; /* of a metro switch */
} Device;

typedef enum RapidioRole {
    RAPIDIO_EITHER, /* the host, if it is the first and none is named */
    RAPIDIO_HOST,
    RAPIDIO_AGENT,
    RAPIDIO_MANUAL,
} RapidioRole;

/* Of a firmware that is a host. */
typedef struct RapidioSettings {
    bool has_number, is_static;
    unsigned number, id_bits, virtuals;
    double patience; /* in seconds; 0 for the firmware's own */
} RapidioSettings;

typedef struct Host Host;

/* One QEMU process. */
typedef struct Machine {
    char *name;
    int line;
    unsigned index;
    unsigned number;
    const Host *host; /* NULL if the file has none */
    bool is_remote;   /* another host runs it */
    bool is_linux;
    bool holds_switches; /* and is no node */
    GPtrArray *devices;  /* each after those that its properties name */
    GPtrArray *commands; /* of strings, as are the other arrays here */
    unsigned memory;     /* in MiB */
    unsigned cpus;
    bool has_monitor;
    bool kvm;
    bool strict_iommu;
    GPtrArray *qemu_args;
    int qemu_args_line;
    char *kernel_args;
    RapidioRole rapidio;
    RapidioSettings rapidio_settings;
    int rapidio_line;
    /* Paths are absolute. */
    char *firmware;
    char *kernel;
    char *share;
    GPtrArray *modules;
} Machine;

/* Faults, the seed and `cut` follow the running cluster, and so outlive a
 * restart. */
typedef struct LinkEnd {
    struct Link *link;
    Machine *machine;
    Device *port;
    unsigned number; /* of a switch's port */
    char *name;      /* NODE.DEVICE or SWITCH.NUMBER */
    char *cable;     /* its id in QEMU */
    guint64 seed;
    bool cut;
    double faults[FAULT_COUNT]; /* on what this end sends */
} LinkEnd;

typedef struct Link {
    unsigned index;
    int line;
    LinkEnd ends[2];
    bool cut; /* at either end */
    bool tcp;
    bool must_be_local;
    const Host *listener; /* if it runs between hosts */
    unsigned tcp_port;    /* 0 until it has been chosen */
} Link;

typedef struct Topology {
    char *path;   /* as the user gave it */
    char *folder; /* absolute */
    char *name;
    guint64 seed;
    double timeout; /* in seconds */
    double boot_timeout;
    char *digest; /* of what the file says, whatever its comments and layout */
    GPtrArray *hosts;
    const Host *here; /* NULL if this machine runs it all */
    double host_timeout;
    char *key;             /* the hosts' file */
    const char *cable_key; /* by which QEMU opens its TCP cables' key, if any */
    GPtrArray *machines;
    GPtrArray *links;
    GPtrArray *steps;
} Topology;

Topology *topology_load(const char *path, GError **error);
/* The same, to run the share of the host named HERE, if that is given. */
Topology *topology_load_share(const char *path, const char *here,
                              GError **error);
void topology_free(Topology *topology);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Topology, topology_free)

/* The names that TEXT stands for: one, or a range such as n0..n63. */
GPtrArray *names_in(const char *text, GError **error);
bool check_cluster_name(const char *name, GError **error);

/* A seed of its own for each part of the cluster. */
guint64 topology_seed(const Topology *topology, const Machine *machine,
                      const char *part);

Machine *topology_machine(const Topology *topology, const char *name,
                          GError **error);
Device *machine_device(const Machine *machine, const char *name,
                       GError **error);
/* Whether NAME is that of a node, a switch or a process. */
bool check_owner(const Topology *topology, const char *name, GError **error);
/* NULL if there is none. */
Device *topology_switch(const Topology *topology, const char *name,
                        Machine **process);
/* NAME is that of a LinkEnd. */
LinkEnd *topology_end(const Topology *topology, const char *name,
                      GError **error);
/* Where the guest finds it, such as 00:01.0. */
char *device_address(const Machine *machine, const Device *device);
const Property *device_property(const Device *device, const char *name);
/* Whether the launcher sets it, or QEMU would not take it for a property. */
bool property_is_reserved(const char *name);
bool machine_is_traced(const Machine *machine);

/* The nodes at the far end of a link, or beyond the switches there. */
GPtrArray *end_neighbours(const LinkEnd *end);
/* The numbers of those, for all of a device's links. */
GArray *device_peers(const Machine *machine, const Device *device);

typedef bool LinkTest(const void *opaque, const Link *link);

/*
 * The ends of the links that START reaches through switches, with START first.
 * If PASSABLE is given, it goes only by those links.
 */
GPtrArray *fabric_ends(const Topology *topology, LinkEnd *start,
                       LinkTest *passable, const void *opaque);

/* The name of the property of END's device that reports this of it. */
char *end_property(const LinkEnd *end, const char *name);

void end_set_cut(LinkEnd *end, bool cut);
LinkEnd *far_end(const LinkEnd *end);
/* The name of its node or switch. */
const char *end_owner(const LinkEnd *end);
/* The mlink that sends by END, if any, and which of that card's links it is. */
const Device *end_card(const LinkEnd *end, unsigned *link);

#endif
