/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A rig is a few real devices, cabled together inside the fuzzer's process and
 * brought up as their drivers would. An input then misuses it, step by step.
 */
#ifndef TESTS_FUZZ_RIG_H
#define TESTS_FUZZ_RIG_H

#include "qemu/units.h"
#include "hw/backplane/cable/cable.h"
#include "hw/pci/pci_device.h"
#include "input.h"

#define RAM_SIZE (2 * MiB)

/* Each card's part of RAM. */
#define AREA_SIZE    (256 * KiB)
#define AREA_RINGS   0
#define AREA_BUFFERS 0x10000
#define AREA_WINDOW  0x20000
#define WINDOW_SIZE  (128 * KiB)

/* So many words from FIRST on, and the same again at each STRIDE. */
typedef struct Registers {
    uint32_t first, words, groups, stride;
} Registers;

typedef struct Driver Driver;

typedef struct FuzzCard {
    PCIDevice *pci;
    const Driver *driver;
    unsigned number; /* among the rig's cards of its type */
    uint64_t area;
    uint64_t bars[PCI_ROM_SLOT];
    bool needs_enabling; /* its configuration space may have been changed */
} FuzzCard;

struct Driver {
    const char *type;
    const Registers *registers; /* up to one with no words */
    void (*start)(FuzzCard *card);
    /* Something that a driver would do, though the input bends its details. */
    void (*act)(FuzzCard *card, Input *in);
};

typedef struct Fabric {
    /* Whether the link layer on this cable carries packets. */
    bool (*is_up)(Port *port);
    /* Sends something plausible, as the device on PORT might if it were mad. */
    void (*forge)(Port *port, Input *in);
    /* Makes good the checksums of a packet that was changed on its way. */
    void (*mend)(Port *port, PortFrame *frame, uint8_t *place, size_t span,
                 size_t length);
} Fabric;

typedef struct Target {
    const char *name;
    const Fabric *fabric;
    /*
     * An input's first byte chooses one. Each is -device options with spaces
     * between them, in which '@' keeps its ids apart and '$' is a folder.
     */
    const char *const *rigs;
    bool has_socket;
    /* These are optional. The first follows the drivers' own start. */
    void (*start)(Input *in);
    void (*act)(Input *in);
    void (*stop)(void);
} Target;

/* Both ends of a cable, @aN and @bN. */
#define WIRE(n) "cable,id=@a" #n " cable,id=@b" #n ",peer=@a" #n " "

typedef struct Rig {
    const Target *target;
    const char *folder;
    GPtrArray *cards, *cables, *switches;
} Rig;

/* The one that this input uses. */
extern Rig *rig;

#define TAKE_ITEM(in, array) ((array)->pdata[take_below(in, (array)->len)])

extern const Target asi_endpoint_target, asi_switch_target, cable_target,
    ht_link_target, metro_target, mlink_target, pmon_target,
    rapidio_endpoint_target, rapidio_switch_target, tsi721_target;
extern const Driver asi_driver, ht_driver, mlink_driver, pmon_driver,
    srep_driver, tsi721_driver;
extern const Fabric ht_fabric, rapidio_fabric;

/* rig.c */
void rigs_create(const Target *target, char *program);
void rig_open(Input *in);
void rig_close(void);
/* A card that lasts for one input. The last card must be removed first. */
FuzzCard *rig_plug(DeviceState *device);
void rig_unplug(void);
/* Lets the devices do a bounded amount of what they are ready to. */
void rig_run(void);
void rig_step(int64_t ns);

/* driver.c */
void fuzz_card_place(FuzzCard *card);
void fuzz_card_enable(FuzzCard *card);
void fuzz_card_reset(FuzzCard *card);
uint64_t bar_read(FuzzCard *card, unsigned bar, uint64_t offset, unsigned size);
void bar_write(FuzzCard *card, unsigned bar, uint64_t offset, uint64_t value,
               unsigned size);
void config_write(FuzzCard *card, unsigned offset, uint32_t value,
                  unsigned size);
uint32_t config_read(FuzzCard *card, unsigned offset, unsigned size);
void ram_write(uint64_t address, const void *data, size_t size);
uint32_t take_register(Input *in, const Registers *registers);
/* Most often among the card's buffers; else where DMA should not go. */
uint64_t take_address(Input *in, const FuzzCard *card);
/* Most often of no more than USUAL bytes. */
uint32_t take_length(Input *in, uint32_t usual);
/* Now and then, changes one of these words. */
void bend_words(Input *in, void *words, size_t size);
/* A load or a store of any size. */
void access_bar(FuzzCard *card, unsigned bar, uint64_t offset, Input *in);

static inline uint32_t reg_read(FuzzCard *card, uint32_t offset)
{
    return bar_read(card, 0, offset, sizeof(uint32_t));
}

static inline void reg_write(FuzzCard *card, uint32_t offset, uint32_t value)
{
    bar_write(card, 0, offset, value, sizeof(value));
}

/* The steps that an input is made of. */
typedef void Step(Input *in);
Step act_as_driver, write_register, read_register, access_any_bar, write_config,
    enable_messages, write_memory, reset_card;
Step forge_frame, tamper_with_packet, tamper_with_frame, repeat_frame;
Step set_fault;

/* wire.c */
void wire_forget(void);
/* If the port has room. */
void wire_send(Port *port, PortFrame frame);

/* faults.c */
void faults_clear(void);

#endif
