/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One of our PCI devices, as a driver sees it: registers and interrupts. */
#ifndef QTEST_BACKPLANE_CARD_H
#define QTEST_BACKPLANE_CARD_H

#include "lab.h"

typedef struct Card {
    Vm *vm;
    QPCIDevice *pci;
    QPCIBar bar;
} Card;

/* Maps the register BAR of a device on the root bus, and allows it DMA. */
Card *card_open(Vm *vm, unsigned slot);
/* Does that again, after a reboot. */
void card_enable(Card *card);

uint32_t card_read(Card *card, unsigned offset);
void card_write(Card *card, unsigned offset, uint32_t value);

/* Sets and clears bits of PCI's Command register. */
void card_command(Card *card, uint16_t set, uint16_t clear);

/* Puts configuration space in memory. Returns where that function's is. */
uint64_t vm_map_config(Vm *vm, unsigned devfn);

/* The level of the card's input at the I/O APIC, once it is being watched. */
void card_watch_intx(Card *card);
bool card_intx(Card *card);

/* Aims every vector at a word of RAM, and unmasks it. */
void card_enable_msix(Card *card);
void card_aim_vector(Card *card, unsigned vector, uint32_t address,
                     uint32_t data);
void card_mask_vector(Card *card, unsigned vector, bool masked);
/* Whether a message has come since the last call. */
bool card_take_message(Card *card, unsigned vector);

#endif
