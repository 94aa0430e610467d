/* SPDX-License-Identifier: GPL-2.0-or-later */
/* RapidIO's standard registers. docs/rapidio.md says what they do here. */
#ifndef BACKPLANE_RAPIDIO_REGS_H
#define BACKPLANE_RAPIDIO_REGS_H

#include "backplane/bits.h"

#define SRIO_IDENTITY         0x00 /* device << 16 | vendor */
#define SRIO_REVISION         0x04
#define SRIO_ASSEMBLY         0x08
#define SRIO_FIRST_BLOCK      0x0c
#define SRIO_FEATURES         0x10
#define SRIO_SWITCH_PORTS     0x14 /* count << 8 | the port of this access */
#define SRIO_SOURCE_OPS       0x18
#define SRIO_DESTINATION_OPS  0x1c
#define SRIO_ROUTE_LIMIT      0x34
#define SRIO_MULTICAST_INFO   0x38
#define SRIO_ADDRESS_WIDTH    0x4c
#define SRIO_BASE_ID          0x60
#define SRIO_BASE_ID_32       0x64 /* endpoints with SRIO_FEATURE_ID_32 */
#define SRIO_HOST_LOCK        0x68
#define SRIO_COMPONENT_TAG    0x6c
#define SRIO_ROUTE_SELECT     0x70
#define SRIO_ROUTE_PORT       0x74
#define SRIO_ROUTE_DEFAULT    0x78
#define SRIO_MULTICAST_MASK   0x80
#define SRIO_ASSOCIATE_SELECT 0x84
#define SRIO_ASSOCIATE        0x88

#define SRIO_FEATURE_ADDRESS_34       BP_BIT(0) /* also in SRIO_ADDRESS_WIDTH */
#define SRIO_FEATURE_ADDRESS_50       BP_BIT(1)
#define SRIO_FEATURE_ADDRESS_66       BP_BIT(2)
#define SRIO_FEATURE_ADDRESSES        BP_MASK(2, 0)
#define SRIO_FEATURE_BLOCKS           BP_BIT(3)
#define SRIO_FEATURE_ID_16            BP_BIT(4)
#define SRIO_FEATURE_CRF              BP_BIT(5)
#define SRIO_FEATURE_FLOW_CONTROL     BP_BIT(7)
#define SRIO_FEATURE_ROUTES           BP_BIT(8)
#define SRIO_FEATURE_EXTENDED_ROUTES  BP_BIT(9)
#define SRIO_FEATURE_MULTICAST        BP_BIT(10)
#define SRIO_FEATURE_FLOW_ARBITRATION BP_BIT(11)
#define SRIO_FEATURE_ID_32            BP_BIT(12)
#define SRIO_FEATURE_SWITCH           BP_BIT(28)
#define SRIO_FEATURE_PROCESSOR        BP_BIT(29)
#define SRIO_FEATURE_MEMORY           BP_BIT(30)

#define SRIO_OP_PORT_WRITE         BP_BIT(2)
#define SRIO_OP_SWAP               BP_BIT(3)
#define SRIO_OP_CLEAR              BP_BIT(4)
#define SRIO_OP_SET                BP_BIT(5)
#define SRIO_OP_DECREMENT          BP_BIT(6)
#define SRIO_OP_INCREMENT          BP_BIT(7)
#define SRIO_OP_TEST_SWAP          BP_BIT(8)
#define SRIO_OP_COMPARE_SWAP       BP_BIT(9)
#define SRIO_OP_DOORBELL           BP_BIT(10)
#define SRIO_OP_MESSAGE            BP_BIT(11)
#define SRIO_OP_NWRITE_R           BP_BIT(12)
#define SRIO_OP_SWRITE             BP_BIT(13)
#define SRIO_OP_WRITE              BP_BIT(14)
#define SRIO_OP_READ               BP_BIT(15)
#define SRIO_OP_STREAMING          BP_BIT(18)
#define SRIO_OP_TRAFFIC_MANAGEMENT BP_BIT(19)
#define SRIO_OP_GSM                BP_MASK(31, 22)

#define SRIO_BASE_ID_16 BP_MASK(15, 0)
#define SRIO_BASE_ID_8  BP_MASK(23, 16)
#define SRIO_UNLOCKED   0xffff

#define SRIO_ROUTE_ID   BP_MASK(15, 0)
#define SRIO_ROUTE_FOUR BP_BIT(31) /* SRIO_ROUTE_PORT holds four entries */
#define SRIO_NO_ROUTE   0xff

/*
 * Multicast in a switch without SRIO_FEATURE_ID_32. Put ports in a mask; then
 * select an id and the mask, and associate them once for each ingress port.
 */

#define SRIO_MULTICAST_MASKS         256
#define SRIO_MULTICAST_INFO_MASKS    BP_MASK(15, 0)
#define SRIO_MULTICAST_INFO_IDS      BP_MASK(29, 16) /* for each mask, less 1 */
#define SRIO_MULTICAST_INFO_PER_PORT BP_BIT(30)
#define SRIO_MULTICAST_INFO_BLOCKS   BP_BIT(31)

#define SRIO_MASK_PRESENT BP_BIT(0) /* the result of SRIO_MASK_VERIFY */
#define SRIO_MASK_COMMAND BP_MASK(6, 4)
#define SRIO_MASK_PORT    BP_MASK(15, 8)
#define SRIO_MASK_NUMBER  BP_MASK(31, 16)

enum SrioMaskCommand {
    SRIO_MASK_VERIFY,
    SRIO_MASK_ADD,
    SRIO_MASK_DELETE,
    SRIO_MASK_DELETE_ALL = 4,
    SRIO_MASK_ADD_ALL,
};

#define SRIO_ASSOCIATE_MASK BP_MASK(15, 0) /* in SRIO_ASSOCIATE_SELECT */
#define SRIO_ASSOCIATE_ID   BP_MASK(31, 16)

#define SRIO_ASSOCIATE_PRESENT BP_BIT(0) /* the result of a verify */
#define SRIO_ASSOCIATE_COMMAND BP_MASK(6, 5)
#define SRIO_ASSOCIATE_ID_16   BP_BIT(7) /* else it is for 8-bit ids */
#define SRIO_ASSOCIATE_INGRESS BP_MASK(15, 8)
#define SRIO_ASSOCIATE_MORE    BP_MASK(31, 16) /* ids, each with the next mask */

enum SrioAssociateCommand {
    SRIO_ASSOCIATE_VERIFY,
    SRIO_ASSOCIATE_DELETE = 2,
    SRIO_ASSOCIATE_ADD,
};

/* The serial ports' block. Its header is the next block << 16 | its id. */

#define SRIO_SERIAL_BLOCK     0x100
#define SRIO_BLOCK_ENDPOINT   0x02
#define SRIO_BLOCK_SWITCH     0x09
#define SRIO_BLOCK_MAP_2      0x10 /* in the id: for 12-bit ackIDs */
#define SRIO_LINK_TIMEOUT     0x20
#define SRIO_RESPONSE_TIMEOUT 0x24
#define SRIO_GENERAL          0x3c

#define SRIO_TIMEOUT         BP_MASK(31, 8)
#define SRIO_TIMEOUT_UNIT_NS 256 /* all ones is 4.3 s */

#define SRIO_GENERAL_DISCOVERED BP_BIT(29)
#define SRIO_GENERAL_MASTER     BP_BIT(30)
#define SRIO_GENERAL_HOST       BP_BIT(31)

/* Of port 0. Others follow at the stride. */
#define SRIO_PORT_STRIDE(map_2) ((map_2) ? 0x40 : 0x20)
#define SRIO_PORT_REQUEST       0x40
#define SRIO_PORT_RESPONSE      0x44
#define SRIO_PORT_ACK_IDS       0x48 /* map 1 */
#define SRIO_PORT_CONTROL_2     0x54
#define SRIO_PORT_STATE         0x58
#define SRIO_PORT_CONTROL       0x5c
#define SRIO_PORT_OUTBOUND      0x60 /* map 2 */
#define SRIO_PORT_INBOUND       0x64 /* map 2 */

#define SRIO_REQUEST_COMMAND BP_MASK(2, 0)

#define SRIO_RESPONSE_STATUS    BP_MASK(4, 0)
#define SRIO_RESPONSE_ACK_ID    BP_MASK(16, 5)
#define SRIO_RESPONSE_STATUS_64 BP_MASK(28, 17)
#define SRIO_RESPONSE_VALID     BP_BIT(31)

#define SRIO_ACK_OUTBOUND       BP_MASK(5, 0)
#define SRIO_ACK_OUTSTANDING    BP_MASK(13, 8)
#define SRIO_ACK_INBOUND        BP_MASK(29, 24)
#define SRIO_ACK_DISCARD        BP_BIT(31)
#define SRIO_ACK_12             BP_MASK(11, 0)
#define SRIO_ACK_12_OUTSTANDING BP_MASK(23, 12)

#define SRIO_CONTROL_2_RATE            BP_MASK(31, 28)
#define SRIO_CONTROL_2_DISCOVERY       BP_MASK(27, 26) /* supported and on */
#define SRIO_CONTROL_2_SUPPORTED(rate) BP_BIT(27 - 2 * (rate))
#define SRIO_CONTROL_2_ENABLED(rate)   BP_BIT(26 - 2 * (rate))

#define SRIO_STATE_UNINITIALIZED   BP_BIT(0)
#define SRIO_STATE_OK              BP_BIT(1)
#define SRIO_STATE_PORT_ERROR      BP_BIT(2)
#define SRIO_STATE_WRITE_PENDING   BP_BIT(4)
#define SRIO_STATE_NO_PORT_WRITES  BP_BIT(5)
#define SRIO_STATE_INPUT_STOPPED   BP_BIT(8)
#define SRIO_STATE_INPUT_ERROR     BP_BIT(9)
#define SRIO_STATE_INPUT_RETRYING  BP_BIT(10)
#define SRIO_STATE_OUTPUT_STOPPED  BP_BIT(16)
#define SRIO_STATE_OUTPUT_ERROR    BP_BIT(17)
#define SRIO_STATE_OUTPUT_RETRYING BP_BIT(18)
#define SRIO_STATE_RETRIED         BP_BIT(19)
#define SRIO_STATE_RETRY_SEEN      BP_BIT(20)
#define SRIO_STATE_DEGRADED        BP_BIT(24)
#define SRIO_STATE_FAILED          BP_BIT(25)
#define SRIO_STATE_DROPPED         BP_BIT(26)
#define SRIO_STATE_CREDITS         BP_BIT(27)
#define SRIO_STATE_IDLE_SEQUENCE   BP_MASK(29, 28) /* 0 for IDLE1, 2 or 3 */
#define SRIO_STATE_IDLE2_ENABLED   BP_BIT(30)
#define SRIO_STATE_IDLE2_SUPPORTED BP_BIT(31)

#define SRIO_CONTROL_SERIAL           BP_BIT(0)
#define SRIO_CONTROL_LOCKOUT          BP_BIT(1)
#define SRIO_CONTROL_DROP             BP_BIT(2)
#define SRIO_CONTROL_STOP_ON_FAIL     BP_BIT(3)
#define SRIO_CONTROL_ARBITRATION      BP_BIT(16) /* takes part in it */
#define SRIO_CONTROL_BOUNDARY         BP_BIT(17)
#define SRIO_CONTROL_FLOW_PARTICIPANT BP_BIT(18) /* in XON and XOFF */
#define SRIO_CONTROL_EVENT_PARTICIPANT \
    BP_BIT(19) /* multicast-events leave here */
#define SRIO_CONTROL_INPUT    BP_BIT(21)
#define SRIO_CONTROL_OUTPUT   BP_BIT(22)
#define SRIO_CONTROL_DISABLE  BP_BIT(23)
#define SRIO_CONTROL_OVERRIDE BP_MASK(26, 24)
#define SRIO_CONTROL_WIDTH    BP_MASK(29, 27) /* 0 1x, 3 2x, 2 4x */
#define SRIO_CONTROL_HAS_4X   BP_BIT(30)
#define SRIO_CONTROL_HAS_2X   BP_BIT(31)

/* The error management block. Detect registers are cleared by writing 0. */

#define SRIO_ERROR_BLOCK          0x1000
#define SRIO_BLOCK_ERRORS         0x07
#define SRIO_ERROR_FEATURES       0x04
#define SRIO_LOGICAL_DETECT       0x08
#define SRIO_LOGICAL_ENABLE       0x0c
#define SRIO_CAPTURE_ADDRESS_HIGH 0x10
#define SRIO_CAPTURE_ADDRESS      0x14
#define SRIO_CAPTURE_IDS          0x18
#define SRIO_CAPTURE_CONTROL      0x1c
#define SRIO_CAPTURE_DEST_32      0x20 /* with SRIO_FEATURE_ID_32 */
#define SRIO_CAPTURE_SOURCE_32    0x24 /* likewise */
#define SRIO_WRITE_TARGET         0x28
#define SRIO_TIME_TO_LIVE         0x2c
#define SRIO_WRITE_TARGET_32      0x30 /* likewise */
#define SRIO_WRITE_CONTROL        0x34

#define SRIO_ERROR_HAS_HOT_SWAP BP_BIT(30)

#define SRIO_LOGICAL_IO_RESPONSE      BP_BIT(31)
#define SRIO_LOGICAL_MESSAGE_RESPONSE BP_BIT(30)
#define SRIO_LOGICAL_GSM_RESPONSE     BP_BIT(29)
#define SRIO_LOGICAL_MESSAGE_FORMAT   BP_BIT(28)
#define SRIO_LOGICAL_ILLEGAL_DECODE   BP_BIT(27)
#define SRIO_LOGICAL_WRONG_TARGET     BP_BIT(26)
#define SRIO_LOGICAL_MESSAGE_TIMEOUT  BP_BIT(25)
#define SRIO_LOGICAL_RESPONSE_TIMEOUT BP_BIT(24)
#define SRIO_LOGICAL_UNSOLICITED      BP_BIT(23)
#define SRIO_LOGICAL_UNSUPPORTED      BP_BIT(22)
#define SRIO_LOGICAL_NO_CONTEXT       BP_BIT(21)
#define SRIO_LOGICAL_OPEN_CONTEXT     BP_BIT(20)
#define SRIO_LOGICAL_LONG_SEGMENT     BP_BIT(19)
#define SRIO_LOGICAL_SHORT_SEGMENT    BP_BIT(18)
#define SRIO_LOGICAL_PDU_LENGTH       BP_BIT(17)

#define SRIO_WRITE_TARGET_ID    BP_MASK(31, 16)
#define SRIO_WRITE_TARGET_ID_16 BP_BIT(15)
#define SRIO_WRITE_TARGET_ID_32 BP_BIT(14) /* use SRIO_WRITE_TARGET_32 */
#define SRIO_WRITES_DISABLED    BP_BIT(0)
#define SRIO_TTL                BP_MASK(31, 16)
#define SRIO_TTL_UNIT_NS        1526 /* all ones is 100 ms */

/* Of port 0. */
#define SRIO_ERROR_STRIDE     0x40
#define SRIO_ERROR_DETECT     0x40
#define SRIO_ERROR_ENABLE     0x44
#define SRIO_ERROR_ATTRIBUTES 0x48
#define SRIO_ERROR_CAPTURE    0x4c
#define SRIO_CAPTURE_WORDS    5
#define SRIO_ERROR_RATE       0x68
#define SRIO_ERROR_THRESHOLDS 0x6c
#define SRIO_DISCARD_TIMER    0x70

#define SRIO_ERROR_LINK_TIMEOUT    BP_BIT(0)
#define SRIO_ERROR_UNSOLICITED_ACK BP_BIT(1)
#define SRIO_ERROR_DELINEATION     BP_BIT(2)
#define SRIO_ERROR_PROTOCOL        BP_BIT(4)
#define SRIO_ERROR_NOT_OUTSTANDING BP_BIT(5)
#define SRIO_ERROR_CHARACTER       BP_BIT(16)
#define SRIO_ERROR_OVERSIZE        BP_BIT(17)
#define SRIO_ERROR_PACKET_CRC      BP_BIT(18)
#define SRIO_ERROR_PACKET_ACK_ID   BP_BIT(19)
#define SRIO_ERROR_NOT_ACCEPTED    BP_BIT(20)
#define SRIO_ERROR_SYMBOL_ACK_ID   BP_BIT(21)
#define SRIO_ERROR_SYMBOL_CRC      BP_BIT(22)
#define SRIO_EVENT_LINK_UP         BP_BIT(28)
#define SRIO_EVENT_DISCARDING      BP_BIT(29)
#define SRIO_EVENT_LINK_LOST       BP_BIT(30)
#define SRIO_HOT_SWAP_EVENTS       BP_MASK(30, 28)

#define SRIO_ATTRIBUTES_VALID BP_BIT(0)
#define SRIO_ATTRIBUTES_ERROR BP_MASK(28, 24) /* 31 less its bit's number */
#define SRIO_ATTRIBUTES_KIND  BP_MASK(31, 29)

#define SRIO_RATE_COUNT    BP_MASK(7, 0)
#define SRIO_RATE_PEAK     BP_MASK(15, 8)
#define SRIO_RATE_RECOVERY BP_MASK(17, 16)
#define SRIO_RATE_BIAS     BP_MASK(31, 24)

#define SRIO_THRESHOLD_DEGRADED BP_MASK(23, 16)
#define SRIO_THRESHOLD_FAILED   BP_MASK(31, 24)

#define SRIO_DISCARD_UNIT_NS 512 /* in SRIO_TIMEOUT; all ones is 8.6 s */

/* Ours: each port's counters, by enum SrioCounter, the high word first. */
#define SRIO_COUNTER(port, counter) (0x2000 + 0x100 * (port) + 8 * (counter))

enum SrioCounter {
    SRIO_COUNT_TX_PACKETS, /* that the far end accepted */
    SRIO_COUNT_TX_BYTES,
    SRIO_COUNT_RX_PACKETS,
    SRIO_COUNT_RX_BYTES,
    SRIO_COUNT_TX_RETRIES, /* packet-retry symbols received */
    SRIO_COUNT_RX_RETRIES, /* and sent */
    SRIO_COUNT_RESENT,
    SRIO_COUNT_ERRORS,
    SRIO_COUNT_TX_DROPPED,
    SRIO_COUNT_RX_DROPPED,
    SRIO_COUNTERS,
};

/*
 * The virtual channels' block. On both ends of a link, give each channel a
 * share and then enable the same number. A channel with no share sends nothing.
 */

#define SRIO_VC_BLOCK 0x4000
#define SRIO_BLOCK_VC 0x0a
#define SRIO_VCS      9 /* with VC0 */

/* Of port 0. */
#define SRIO_VC_STRIDE  0x20
#define SRIO_VC_CONTROL 0x20
#define SRIO_VC0_SHARE  0x24
/* For VC1 to VC8. The four registers hold 5 and 1, 7 and 3, 6 and 2, 8 and 4.
 */
#define SRIO_VC_SHARES(vc)      (0x28 + (((vc)-1) & 1) * 8 + (((vc)-1) & 2) * 2)
#define SRIO_VC_SHARE_SHIFT(vc) ((vc) > 4 ? 16 : 0)

/* 0; 1 for VC1; 2 adds VC5; 4 adds VC3 and VC7; 8 for all. */
#define SRIO_VC_ENABLED   BP_MASK(7, 0)
#define SRIO_VC_SUPPORTED BP_MASK(15, 8)
/* 1, 3, 7 or 15: the highest 1, 2, 4 or 8 enabled channels never resend. */
#define SRIO_VC_CONTINUOUS BP_MASK(23, 16)
#define SRIO_VC_REFRESH    BP_MASK(31, 24) /* in 1024 code-groups, less 1 */

#define SRIO_VC_SHARE         BP_MASK(15, 0) /* of the link, in 65536ths */
#define SRIO_VC0_PRECISION_16 BP_BIT(23)
#define SRIO_VC0_SHARES       BP_BIT(30) /* else VC0 goes before all others */
#define SRIO_VC0_CAN_SHARE    BP_BIT(31)

/*
 * The block for virtual output queue back-pressure. A switch reports its
 * PARTICIPANT ports' congestion out of the ports that GENERATE. The far end
 * holds back the ids that its SRIO_NEXT_HOP table maps to a congested port.
 */

#define SRIO_VOQ_BLOCK   0x4800
#define SRIO_BLOCK_VOQ   0x0b
#define SRIO_VOQ_STRIDE  4
#define SRIO_VOQ_CONTROL 0x20 /* of port 0 */

/* The bits of a symbol that number a group of ports. 0 reaches ports 0 to 12.
 */
#define SRIO_VOQ_RX_GROUP     BP_MASK(2, 0)
#define SRIO_VOQ_TX_GROUP     BP_MASK(5, 3)
#define SRIO_VOQ_GROUP_SIZES  BP_MASK(19, 13) /* 0 to 6 are supported */
#define SRIO_VOQ_PER_VC       BP_BIT(20) /* set it on both ends, or neither */
#define SRIO_VOQ_XOFF         BP_BIT(21) /* report this port as congested */
#define SRIO_VOQ_PARTICIPANT  BP_BIT(22)
#define SRIO_VOQ_GENERATE     BP_BIT(23)
#define SRIO_VOQ_CAN_PER_VC   BP_BIT(29)
#define SRIO_VOQ_CAN_RECEIVE  BP_BIT(30)
#define SRIO_VOQ_CAN_GENERATE BP_BIT(31)

/* Ours: what the standard leaves open about congestion. Of port 0. */

#define SRIO_CONGESTION_STRIDE 0x20
#define SRIO_FLOW_MARKS        0x6000 /* switches: for XOFF and XON */
#define SRIO_VOQ_MARKS         0x6004 /* switches: for back-pressure */
#define SRIO_NEXT_HOP_SELECT   0x6008
#define SRIO_NEXT_HOP          0x600c /* the far switch's port, or SRIO_NO_ROUTE */
#define SRIO_FAR_CONGESTION    0x6010 /* a bit for each port of the far switch */

/* A channel is congested from a backlog of HIGH until it is down to LOW. */
#define SRIO_MARK_LOW  BP_MASK(15, 0)
#define SRIO_MARK_HIGH BP_MASK(31, 16)

/* An id has the entry (id >> SHIFT) % SRIO_NEXT_HOPS. */
#define SRIO_NEXT_HOPS      256
#define SRIO_NEXT_HOP_ENTRY BP_MASK(7, 0)
#define SRIO_NEXT_HOP_SHIFT BP_MASK(12, 8)

/*
 * The routing table block, of a switch with SRIO_FEATURE_ID_32. Each ingress
 * port has a table; writes to the broadcast one go to all. In three levels, a
 * 32-bit id starts at level 0, a 16-bit id at group 0 of level 1, and an 8-bit
 * id at group 0 of level 2. Each level takes the next byte.
 */

#define SRIO_TABLE_BLOCK 0x5000
#define SRIO_BLOCK_TABLE 0x0e

/* The broadcast ones. Port 0's follow at the stride, and so on. */
#define SRIO_TABLE_STRIDE            0x20
#define SRIO_TABLE_CONTROL           0x20
#define SRIO_TABLE_MASK_INFO         0x28
#define SRIO_TABLE_LEVEL_INFO(level) (0x30 + 4 * (level))

#define SRIO_TABLE_LOW_BYTES    BP_BIT(30) /* route by bits 23:0, not 31:8 */
#define SRIO_TABLE_THREE_LEVELS BP_BIT(31) /* else an id indexes level 0 */

#define SRIO_TABLE_INFO_OFFSET BP_MASK(23, 10) /* in place: do not shift it */
#define SRIO_TABLE_INFO_COUNT                       \
    BP_MASK(31, 24) /* of groups or masks; 0 is 256 \
                     */

/* From the offset in an info register. */
#define SRIO_GROUP_ENTRIES 256
#define SRIO_TABLE_ENTRY(group, index) \
    (4 * (SRIO_GROUP_ENTRIES * (group) + (index)))
#define SRIO_TABLE_MASK_SET(mask)   (8 * (mask)) /* a bit for each port */
#define SRIO_TABLE_MASK_CLEAR(mask) (8 * (mask) + 4)

/* An entry is a port's number, or one of these. */
#define SRIO_ENTRY_MASK    0x100 /* plus the mask's number */
#define SRIO_ENTRY_GROUP   0x200 /* plus a group of the next level */
#define SRIO_ENTRY_DROP    0x300
#define SRIO_ENTRY_DEFAULT 0x301 /* as SRIO_ROUTE_DEFAULT says */
#define SRIO_ENTRY_NUMBER  BP_MASK(7, 0)
#define SRIO_ENTRY_KIND    BP_MASK(9, 8)

#endif
