/* SPDX-License-Identifier: GPL-2.0-or-later */
/* ht-link's registers: the capability, remote access, the lock, interrupts. */
#include "qemu/osdep.h"
#include "hw/pci/pci_regs.h"
#include "lib/pair.h"

#define ICH9_ACPI_HOTPLUG 0x0cc0

#define SLAVE_0 "form=slave"
#define SLAVE_1 "form=slave,slave-link=1"

static const char *lspci(Ht *ht)
{
    g_autoptr(GString) dump = g_string_new("00:01.0 device\n");
    const char *path = lab_path("dump");
    char *output;
    int status;

    for (unsigned row = 0; row < 256; row += 16) {
        g_string_append_printf(dump, "%02x:", row);
        for (unsigned i = row; i < row + 16; i++) {
            g_string_append_printf(dump, " %02x",
                                   qpci_config_readb(ht->card->pci, i));
        }
        g_string_append_c(dump, '\n');
    }
    g_assert_true(g_file_set_contents(path, dump->str, -1, NULL));
    g_assert_true(g_spawn_command_line_sync(
        lab_printf("lspci -vv -F '%s'", path), &output, NULL, &status, NULL));
    g_assert_cmpint(status, ==, 0);
    return lab_keep(output);
}

static void test_lspci(void)
{
    Pair pair = pair_start(.no_mlink = true, .ht = { "width-in=32", SLAVE_1 });
    const char *host, *slave;

    ht_train(pair.a.ht[0], pair.b.ht[0], 16, 800);
    host = lspci(pair.a.ht[0]);
    assert_matches(host, "HyperTransport: Host or Secondary Interface");
    assert_matches(host, "Command: WarmRst\\+ DblEnd- DevNum=0");
    assert_matches(host, "Control: .*<LkFail- Init\\+ EOC- TXO- <CRCErr=0");
    assert_matches(host, "MLWI=32bit .*MLWO=16bit .*LWI=16bit .*LWO=16bit");
    assert_matches(host, "Revision ID: 1.05");
    assert_matches(host, "Link Frequency: 800MHz");
    assert_matches(host, "Capability: 200MHz\\+ .* 1.0GHz\\+ 1.2GHz-");
    assert_matches(host, "Feature Capability: .*LDTSTOP\\+");

    slave = lspci(pair.b.ht[0]);
    assert_matches(slave, "HyperTransport: Slave or Primary Interface");
    assert_matches(slave, "BaseUnitID=0 UnitCnt=1");
    assert_matches(slave, "Control 0: .*<LkFail\\+ Init- EOC\\+ TXO\\+");
    assert_matches(slave, "Config 0: .*LWI=N/C .*LWO=N/C");
    assert_matches(slave, "Control 1: .*<LkFail- Init\\+ EOC- TXO-");
    assert_matches(slave, "Link Frequency 1: 800MHz");
}

/* By 16-bit word from the Command register on, spelled out in full. */
#define WORDS 13

typedef struct Form {
    const char *path;
    const char *properties;
    uint16_t cold[WORDS];
    uint16_t written[WORDS]; /* after all ones, where those are legal */
    uint16_t warm[WORDS];
} Form;

static const Form forms[] = {
    { "/ht/capability/rules/host",
      "max-mhz=2600",
      { 0x2003, 0x0020, 0x0011, 0x0025, 0x7fff, 0x0302 },
      { 0x317f, 0x60ca, 0x1111, 0x8e25, 0x7fff, 0x0322, 0, 0xffff, 0xfcff },
      { 0x2003, 0x0020, 0x1111, 0x8e25, 0x7fff, 0x0302, 0, 0xffff } },
    { "/ht/capability/rules/slave",
      SLAVE_0 ",max-mhz=2600",
      { 0x0020, 0x0020, 0x0011, 0x00d0, 0x7700, 0x0025, 0x7fff, 0x0002 },
      { 0x183f, 0x60ca, 0x1111, 0x00d0, 0x7700, 0x8e25, 0x7fff, 0x0022, 0,
        0xffff, 0xfcff, 0, 0x00ff },
      { 0x0020, 0x0020, 0x1111, 0x00d0, 0x7700, 0x8e25, 0x7fff, 0x0002, 0,
        0xffff, 0, 0, 0x00ff } },
};

static void assert_words(Ht *ht, const uint16_t *expected)
{
    for (unsigned i = 0; i < WORDS; i++) {
        unsigned offset = HT_CAP_COMMAND + 2 * i;

        g_assert_cmphex(offset << 16 | ht_get(ht, offset), ==,
                        offset << 16 | expected[i]);
    }
}

static void test_rules(const void *data)
{
    const Form *form = data;
    Pair pair = pair_start(.no_mlink = true,
                           .ht = { form->properties, "max-mhz=2600" });
    Ht *a = pair.a.ht[0], *b = pair.b.ht[0];

    assert_words(a, form->cold);
    for (unsigned offset = HT_CAP_COMMAND; offset < a->at.size; offset += 2) {
        ht_put(a, offset,
               offset == a->at.config     ? 0x99ff
               : offset == a->at.revision ? 0xfeff
                                          : 0xffff);
    }
    assert_words(a, form->written);

    ht_program(b, 16, 16, 2600);
    ht_pulse(b, a, HT_SIGNAL_RESET);
    ht_await_running(a, b);
    assert_words(a, form->warm);

    ht_pulse(b, a, HT_SIGNAL_COLD);
    ht_await_running(a, b);
    assert_words(a, form->cold);
}

static void test_ldtstop_resets_no_register(void)
{
    Pair pair = pair_start(.no_mlink = true);
    Ht *a = pair.a.ht[0], *b = pair.b.ht[0];

    ht_put(a, a->at.control, HT_CONTROL_CRC_FLOOD);
    ht_put(a, a->at.error_handling, HT_ERROR_FATAL_ENABLE);
    ht_pulse(b, a, HT_SIGNAL_LDTSTOP);
    ht_await_running(a, b);
    g_assert_cmphex(ht_control(a), ==,
                    HT_CONTROL_CRC_FLOOD | HT_CONTROL_INIT_COMPLETE);
    g_assert_cmphex(ht_get(a, a->at.error_handling), ==, HT_ERROR_FATAL_ENABLE);
}

static void test_unsupported_settings(void)
{
    Pair pair = pair_start(.no_mlink = true, .ht = { "width-out=8" });
    Ht *a = pair.a.ht[0];

    ht_program(a, 32, 16, 1200);
    vm_expect_error(pair.a.vm, "ht0: guest error: Link Config: .*receiver");
    vm_expect_error(pair.a.vm, "Link Config: .*8-bit transmitter");
    vm_expect_error(pair.a.vm, "Link Frequency: code 7 is not in");
    g_assert_cmphex(ht_get(a, a->at.config), ==, 0x0001);
    g_assert_cmphex(ht_get(a, a->at.frequency) & HT_FREQUENCY_CODE, ==, 0);
}

static void test_end_of_chain(void)
{
    Pair pair = pair_start();
    Ht *a = pair.a.ht[0], *b = pair.b.ht[0];

    ht_put(a, a->at.control, HT_CONTROL_END_OF_CHAIN);
    ht_put(a, a->at.control, 0);
    g_assert_true(ht_control(a) & HT_CONTROL_END_OF_CHAIN);
    g_assert_false(node_has_link(&pair.a));
    g_assert_cmpint(ht_remote_try(a, HT_ACCESS(0, 4), 0), ==,
                    HT_REMOTE_NO_LINK);
    g_assert_true(ht_get(a, a->at.frequency) & HT_FREQUENCY_EOC_ERROR);

    ht_remote_start(b, HT_ACCESS(HT_HOST_SCRATCHPAD, 2) | HT_REMOTE_WRITE, 1);
    pair_settle(&pair);
    g_assert_cmphex(ht_get(a, a->at.scratchpad), ==, 0);
}

static void test_transmitter_off(void)
{
    Pair pair = pair_start(.no_mlink = true);
    Ht *a = pair.a.ht[0], *b = pair.b.ht[0];

    ht_put(a, a->at.control, HT_CONTROL_TRANSMITTER_OFF);
    AWAIT(ht_control(b) == HT_CONTROL_LINK_FAILURE);
    g_assert_cmpuint(ht_status(b, HT_STATUS_RX_PHASE), ==, HT_PHASE_OFF);
    ht_pulse(b, a, HT_SIGNAL_RESET);
    ht_await_running(a, b);
}

static void test_remote_access(void)
{
    Pair pair = pair_start(.no_mlink = true, .ht = { NULL, "width-in=32" });
    Ht *a = pair.a.ht[0], *b = pair.b.ht[0];

    g_assert_true(ht_status(a, HT_STATUS_FAR_IS_HOST));
    g_assert_cmphex(ht_remote_read(a, 0, 1), ==, HT_CAP_ID);
    g_assert_cmphex(ht_remote_read(a, HT_HOST_CONTROL, 4), ==, 0x00130020);
    g_assert_cmphex(ht_remote_read(a, HT_CAP_COMMAND, 2), ==,
                    ht_get(b, HT_CAP_COMMAND) | HT_HOST_CHAIN_SIDE);
    ht_remote_write(a, HT_HOST_SCRATCHPAD, 2, 0xffff1234);
    ht_remote_write(a, HT_HOST_SCRATCHPAD + 1, 1, 0x56);
    g_assert_cmphex(ht_get(b, HT_HOST_SCRATCHPAD), ==, 0x5634);
    g_assert_cmphex(ht_get(b, HT_HOST_ERROR_HANDLING), ==, 0);
    g_assert_cmpint(ht_remote_try(a, HT_ACCESS(HT_HOST_SIZE, 4), 0), ==,
                    HT_REMOTE_INVALID);
}

static enum HtRemoteStatus probe(Ht *ht, unsigned device)
{
    return ht_remote_try(ht, HT_ACCESS(0, 4) | BP_PUT(HT_REMOTE_DEVICE, device),
                         0);
}

static void test_host_number_and_hide(void)
{
    Pair pair = pair_start(.no_mlink = true);
    Ht *a = pair.a.ht[0], *b = pair.b.ht[0];

    ht_put(b, HT_CAP_COMMAND, BP_PUT(HT_HOST_DEVICE_NUMBER, 5));
    g_assert_cmpint(probe(a, 0), ==, HT_REMOTE_NO_DEVICE);
    g_assert_cmphex(card_read(a->card, HT_REMOTE_DATA), ==, UINT32_MAX);
    g_assert_cmpint(probe(a, 5), ==, HT_REMOTE_DONE);
    ht_put(b, HT_CAP_COMMAND, HT_HOST_HIDE);
    g_assert_cmpint(probe(a, 0), ==, HT_REMOTE_NO_DEVICE);
}

static void test_slave_enumeration(void)
{
    Pair pair = pair_start(.no_mlink = true, .ht = { NULL, SLAVE_1 });
    Ht *host = pair.a.ht[0], *slave = pair.b.ht[0];

    g_assert_false(ht_status(host, HT_STATUS_FAR_IS_HOST));
    /* Until it knows its master host, the slave sends towards link 0. */
    g_assert_cmpint(probe(slave, 0), ==, HT_REMOTE_NO_LINK);

    ht_remote_write(host, HT_CAP_COMMAND, 2, 3);
    g_assert_cmphex(ht_get(slave, HT_CAP_COMMAND), ==, 0x0423);
    g_assert_cmpint(probe(host, 0), ==, HT_REMOTE_NO_DEVICE);
    g_assert_cmpint(probe(host, 3), ==, HT_REMOTE_DONE);
    g_assert_cmpint(probe(slave, 0), ==, HT_REMOTE_DONE);

    ht_put(slave, HT_CAP_COMMAND, HT_SLAVE_DEFAULT_DIRECTION);
    g_assert_cmpint(probe(slave, 0), ==, HT_REMOTE_NO_LINK);
}

static void test_drop_on_uninitialized(void)
{
    Pair pair = pair_start(.no_mlink = true);
    Ht *a = pair.a.ht[0];

    card_write(a->card, HT_SIGNALS, HT_SIGNAL_RESET);
    ht_put(a, HT_CAP_COMMAND, HT_COMMAND_DROP_UNINITIALIZED);
    g_assert_cmpint(probe(a, 0), ==, HT_REMOTE_NO_LINK);

    ht_put(a, HT_CAP_COMMAND, 0);
    ht_remote_start(a, HT_ACCESS(0, 4), 0);
    g_assert_cmpint(card_read(a->card, HT_REMOTE_STATUS), ==, HT_REMOTE_BUSY);
    card_write(a->card, HT_SIGNALS, 0);
    g_assert_cmpint(ht_remote_finish(a), ==, HT_REMOTE_DONE);
}

static void test_remote_cancel(void)
{
    Pair pair = pair_start(.no_mlink = true);
    Ht *a = pair.a.ht[0];

    ht_put(pair.b.ht[0], HT_HOST_SCRATCHPAD, 0xbeef);
    vm_pause(pair.b.vm);
    ht_remote_start(a, HT_ACCESS(HT_HOST_CONTROL, 2), 0);
    card_write(a->card, HT_REMOTE_ACCESS, HT_REMOTE_CANCEL);
    g_assert_cmpint(ht_remote_finish(a), ==, HT_REMOTE_CANCELLED);

    /* The late response must not be taken for this one's. */
    ht_remote_start(a, HT_ACCESS(HT_HOST_SCRATCHPAD, 2), 0);
    vm_resume(pair.b.vm);
    g_assert_cmpint(ht_remote_finish(a), ==, HT_REMOTE_DONE);
    g_assert_cmphex(card_read(a->card, HT_REMOTE_DATA), ==, 0xbeef);
    g_assert_cmphex(ht_get(a, a->at.error_handling), ==, 0);
}

static void test_remote_misuse_and_loss(void)
{
    Pair pair = pair_start(.no_mlink = true);
    Ht *a = pair.a.ht[0];

    g_assert_cmpint(ht_remote_try(a, HT_ACCESS(2, 4), 0), ==,
                    HT_REMOTE_INVALID);
    vm_expect_error(pair.a.vm, "REMOTE_ACCESS: the size must be");

    vm_pause(pair.b.vm);
    ht_remote_start(a, HT_ACCESS(0, 4), 0);
    ht_remote_start(a, HT_ACCESS(4, 4), 0);
    vm_expect_error(pair.a.vm, "REMOTE_DATA: an access is in progress");
    vm_expect_error(pair.a.vm, "REMOTE_ACCESS: an access is already in");
    vm_kill(pair.b.vm);
    g_assert_cmpint(ht_remote_finish(a), ==, HT_REMOTE_NO_LINK);
}

static bool holds_lock(Ht *ht)
{
    return card_read(ht->card, HT_LOCK) & HT_LOCK_GRANTED;
}

static void test_lock(void)
{
    Pair pair = pair_start(.no_mlink = true);
    Ht *a = pair.a.ht[0], *b = pair.b.ht[0];

    card_write(b->card, HT_LOCK, HT_LOCK_REQUEST);
    AWAIT(holds_lock(b));
    g_assert_true(card_read(b->card, HT_IRQ_STATUS) & HT_IRQ_LOCK);
    card_write(a->card, HT_LOCK, HT_LOCK_REQUEST);
    ht_pulse(b, a, HT_SIGNAL_COLD);
    ht_await_running(a, b);
    g_assert_true(holds_lock(b));
    g_assert_false(holds_lock(a));

    vm_reboot(pair.b.vm);
    AWAIT(holds_lock(a));
    vm_kill(pair.b.vm);
    AWAIT(!card_read(a->card, HT_LOCK));
}

static void test_lock_tie(void)
{
    Pair pair = pair_start(.no_mlink = true,
                           .cable = { "delay-ns=1000", "delay-ns=1000" });
    Ht *a = pair.a.ht[0], *b = pair.b.ht[0];

    card_write(b->card, HT_LOCK, HT_LOCK_REQUEST);
    card_write(a->card, HT_LOCK, HT_LOCK_REQUEST);
    AWAIT(holds_lock(a));
    ht_remote_read(a, 0, 4);
    g_assert_false(holds_lock(b));
    card_write(a->card, HT_LOCK, 0);
    AWAIT(holds_lock(b));
}

static void test_interrupts(void)
{
    Pair pair = pair_start(.no_mlink = true);
    Ht *a = pair.a.ht[0];

    card_watch_intx(a->card);
    card_write(a->card, HT_IRQ_ENABLE, HT_IRQ_REMOTE);
    g_assert_false(card_intx(a->card));
    ht_remote_read(a, 0, 4);
    g_assert_true(card_intx(a->card));
    card_write(a->card, HT_IRQ_STATUS, HT_IRQ_REMOTE);
    g_assert_false(card_intx(a->card));

    card_enable_msix(a->card);
    g_assert_false(card_take_message(a->card, 0));
    ht_remote_read(a, 0, 4);
    AWAIT(card_take_message(a->card, 0));
    g_assert_false(card_intx(a->card));
}

static void test_bad_accesses(void)
{
    Vm *vm = vm_start("-device ht-link,id=ht0,addr=1");
    Card *card = card_open(vm, 1);

    card_write(card, HT_STATUS, 0);
    vm_expect_error(vm, "^ht0: guest error: STATUS: not a register that can");
    g_assert_cmphex(card_read(card, 0xffc), ==, 0);
    vm_expect_error(vm, "0xffc: not a register that can be read");
    qpci_io_writeb(card->pci, card->bar, HT_SIGNALS, HT_SIGNAL_RESET);
    vm_expect_error(vm, "SIGNALS: accesses must be 32 bits");
    g_assert_cmphex(card_read(card, HT_SIGNALS), ==, 0);
}

/* A guest can eject a card unasked, by ACPI, and no blocker prevents that. */
static void test_unplug_with_a_client(void)
{
    const uint16_t eject = ICH9_ACPI_HOTPLUG + 0x08;
    const uint16_t select_bus = ICH9_ACPI_HOTPLUG + 0x10;
    Vm *vm = vm_start("-device pcie-root-port,id=port0,addr=4 "
                      "-device cable,id=c0 -device cable,id=c1,peer=c0 "
                      "-device ht-link,id=ht0,cable=c0,bus=port0 "
                      "-device ht-link,id=ht1,cable=c1,addr=1 "
                      "-device mlink,link0=ht0,addr=2");
    Node node = { .vm = vm, .mlink = card_open(vm, 2) };
    Ht *far = ht_open(vm, 1);
    g_autoptr(QDict) refusal = qtest_qmp_assert_failure_ref(
        vm->qts, "{'execute': 'device_del', 'arguments': {'id': 'ht0'}}");

    assert_matches(qdict_get_str(refusal, "desc"), "in use by 'mlink'");
    mlink_bring_up(node.mlink);
    AWAIT(node_has_link(&node));
    mlink_launch(node.mlink, MLINK_OP_NOOP, 1, 0);
    AWAIT(ht_get(far, HT_CAP_COMMAND) & HT_HOST_INBOUND_EOC);

    qtest_outl(vm->qts, select_bus, 0);
    qtest_outl(vm->qts, eject, 1);
    g_assert_false(ht_status(far, HT_STATUS_PARTNER));
    g_assert_cmpint(mlink_finish(node.mlink), ==, MLINK_PROBLEM_LINK_DOWN);
    vm_reboot(vm);
}

static void test_properties(void)
{
    Vm *vm = vm_start("-device ht-link,addr=1,vendor-id=0x1234,device-id=0x56");

    g_assert_cmphex(qpci_config_readl(card_open(vm, 1)->pci, PCI_VENDOR_ID), ==,
                    0x00561234);
    assert_refused("-device ht-link,width-in=12",
                   "'width-in' must be 2, 4, 8, 16 or 32, not 12");
    assert_refused("-device ht-link,max-mhz=700",
                   "'max-mhz' must be one of 200, .*2600, not 700");
    assert_refused("-device ht-link,form=tunnel", "not 'tunnel'");
    assert_refused("-device ht-link,slave-link=1", "with form=slave");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    lab_add_test("/ht/capability/lspci", test_lspci);
    LAB_ADD_CASES(forms, test_rules);
    lab_add_test("/ht/capability/ldtstop", test_ldtstop_resets_no_register);
    lab_add_test("/ht/capability/unsupported", test_unsupported_settings);
    lab_add_test("/ht/capability/end-of-chain", test_end_of_chain);
    lab_add_test("/ht/capability/transmitter-off", test_transmitter_off);
    lab_add_test("/ht/remote/read-and-write", test_remote_access);
    lab_add_test("/ht/remote/host-number-and-hide", test_host_number_and_hide);
    lab_add_test("/ht/remote/slave-enumeration", test_slave_enumeration);
    lab_add_test("/ht/remote/uninitialized", test_drop_on_uninitialized);
    lab_add_test("/ht/remote/cancel", test_remote_cancel);
    lab_add_test("/ht/remote/misuse-and-loss", test_remote_misuse_and_loss);
    lab_add_test("/ht/lock/held", test_lock);
    lab_add_test("/ht/lock/tie", test_lock_tie);
    lab_add_test("/ht/interrupts", test_interrupts);
    lab_add_test("/ht/bad-accesses", test_bad_accesses);
    lab_add_test("/ht/unplug-with-a-client", test_unplug_with_a_client);
    lab_add_test("/ht/properties", test_properties);
    return g_test_run();
}
