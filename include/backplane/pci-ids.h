/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Default PCI ids, from the range that QEMU keeps for experiments. */
#ifndef BACKPLANE_PCI_IDS_H
#define BACKPLANE_PCI_IDS_H

#define BP_PCI_VENDOR  0x1af4
#define BP_PCI_HT_LINK 0x10f1
#define BP_PCI_MLINK   0x10f2
#define BP_PCI_PMON    0x10f3
#define BP_PCI_ASI     0x10f4
#define BP_PCI_RAPIDIO 0x10f5

/* Every device has its registers in one BAR and its MSI-X table in another. */
#define BP_REGISTER_BAR 0
#define BP_MSIX_BAR     2

#endif
