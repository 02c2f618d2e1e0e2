/* Flash slots on simulated NOR flash, which loses power after a given number of bytes. */
#include "base/bytes.h"
#include "nets.h"
#include "support/metadata_models.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

enum { SLOT_BYTES = 512 };

typedef struct chip {
    uint32_t words[2][SLOT_BYTES / 4];
    unsigned char programmed[2][SLOT_BYTES]; /* or not yet erased in full */
    uint32_t unit;
    long power;    /* bytes until the cut; negative for none */
    int backwards; /* erases from the end, so that the record goes last */
    int stuck;     /* the offset of a byte that does not take its value, or 0 */
    nn_random noise;
} chip;

static unsigned char *slot_bytes(chip *c, uint32_t slot)
{
    return (unsigned char *)c->words[slot];
}

/* The byte at which power fails moves some of its bits. */
static int set_byte(chip *c, unsigned char *byte, unsigned value)
{
    const unsigned moved = c->power ? 0xFF : nn_random_bits(&c->noise);
    *byte = (unsigned char)((*byte & ~moved) | (value & moved));
    return c->power-- != 0;
}

static nn_status erase(void *user, uint32_t slot)
{
    chip *c = user;
    memset(c->programmed[slot], 1, SLOT_BYTES);
    for (size_t i = 0; i < SLOT_BYTES; i++)
        if (!set_byte(c, slot_bytes(c, slot) + (c->backwards ? SLOT_BYTES - 1 - i : i), 0xFF))
            return NN_ERROR_CALLBACK;
    memset(c->programmed[slot], 0, SLOT_BYTES);
    return NN_OK;
}

static nn_status program(void *user, uint32_t slot, size_t offset, const void *data)
{
    chip *c = user;
    assert_true(offset % c->unit == 0 && offset + c->unit <= SLOT_BYTES);
    for (size_t i = offset; i < offset + c->unit; i++) {
        assert_int_equal(c->programmed[slot][i]++, 0);
        const unsigned value = ((const unsigned char *)data)[i - offset];
        if (!set_byte(c, slot_bytes(c, slot) + i,
                      c->stuck && i == (size_t)c->stuck ? ~value : value))
            return NN_ERROR_CALLBACK;
    }
    return NN_OK;
}

static nn_flash make_flash(chip *c, uint32_t unit)
{
    static unsigned char buffer[128];
    memset(c, 0, sizeof *c);
    c->unit = unit;
    c->power = -1;
    nn_random_seed(&c->noise, unit);
    const nn_flash flash = {.size = sizeof flash,
                            .unit = unit,
                            .slots = {c->words[0], c->words[1]},
                            .slot_bytes = SLOT_BYTES,
                            .erase = erase,
                            .program = program,
                            .user = c,
                            .buffer = unit > 32 ? buffer : NULL};
    return flash;
}

static nn_net *make_model(uint64_t seed)
{
    static const nn_layer layers[] = {
        {.units = 2}, {.units = 3, .activation = NN_TANH}, {.units = 1}};
    return make_net(layers, 3, NULL, 0, seed);
}

static int holds(const nn_flash *flash, const nn_net *net)
{
    unsigned char expected[SLOT_BYTES];
    const void *image;
    size_t bytes;
    if (nn_flash_find(flash, &image, &bytes))
        return !net;
    return !nn_net_write_image(net, expected, sizeof expected) && bytes == nn_net_image_size(net) &&
           !memcmp(image, expected, bytes);
}

/* Cuts the save of nets[saved] at each byte in turn, and then saves again, as after a restart. */
static void cut_everywhere(uint32_t unit, int backwards, nn_net **nets, size_t saved)
{
    chip c, before;
    const nn_flash flash = make_flash(&c, unit);
    c.backwards = backwards;
    for (size_t i = 0; i < saved; i++)
        assert_ok(nn_flash_save(&flash, nets[i]));
    before = c;
    for (long cut = 0;; cut++) {
        c = before;
        c.power = cut;
        nn_random_seed(&c.noise, (uint64_t)cut);
        const nn_status status = nn_flash_save(&flash, nets[saved]);
        assert_true(holds(&flash, !status ? nets[saved] : saved ? nets[saved - 1] : NULL));
        if (c.power >= 0) {
            assert_true(!status && cut > SLOT_BYTES + (long)nn_net_image_size(nets[0]));
            return;
        }
        assert_ok(nn_flash_save(&flash, nets[4]));
        assert_true(holds(&flash, nets[4]));
    }
}

TEST(a_cut_at_any_byte_leaves_exactly_the_old_or_the_new_model)
{
    static const uint32_t units[] = {8, 1, 4, 128};
    nn_net *nets[5];
    for (size_t i = 0; i < COUNT(nets); i++)
        nets[i] = make_model(i);
    for (size_t saved = 0; saved < 4; saved++)
        for (int backwards = 0; backwards < 2; backwards++)
            cut_everywhere(units[(saved + 2 * (size_t)backwards) % 4], backwards, nets, saved);
    for (size_t i = 0; i < COUNT(nets); i++)
        nn_net_destroy(nets[i]);
}

TEST(a_view_of_the_current_slot_learns_and_is_saved_again_and_again)
{
    static unsigned char memory[2][NN_MLP_VIEW_BYTES(1, 2, 3, 1)];
    const float x[] = {0.5f, -1}, target = 2;
    chip c;
    const nn_flash flash = make_flash(&c, 8);
    nn_net *twin = make_model(1), *net, *stale;
    nn_trainer *trainer;
    const void *image;
    size_t bytes;
    assert_ok(nn_flash_save(&flash, twin));
    assert_ok(nn_flash_find(&flash, &image, &bytes));
    if (nn_net_view(&net, memory[0], sizeof memory[0], image, bytes, 1) == NN_ERROR_UNSUPPORTED) {
        nn_net_destroy(twin); /* a big-endian machine has no views */
        return;
    }
    assert_ok(nn_net_view(&stale, memory[1], sizeof memory[1], image, bytes, 0));
    assert_ok(nn_trainer_create(&trainer, net, nn_rule_sgd(), NULL));
    for (int turn = 0; turn < 9; turn++) {
        float weights[3], bias;
        assert_ok(nn_trainer_step(trainer, x, &target, 1, NULL));
        assert_ok(nn_net_get_weights(net, 1, weights));
        assert_ok(nn_net_get_bias(net, 2, &bias));
        assert_ok(nn_net_set_weights(twin, 1, weights));
        assert_ok(nn_net_set_bias(twin, 2, &bias));
        assert_true(!holds(&flash, twin));
        c.power = turn % 3 ? -1 : 100 * turn;
        if (nn_flash_save(&flash, net))
            assert_ok(nn_flash_save(&flash, net));
        assert_true(holds(&flash, twin) && holds(&flash, net));
        if (!turn)
            assert_int_equal(nn_flash_save(&flash, stale), NN_ERROR_READ_ONLY);
    }
    nn_trainer_destroy(trainer);
    nn_net_destroy(twin);
}

TEST(flash_that_does_not_take_a_byte_keeps_the_old_model)
{
    chip c;
    const nn_flash flash = make_flash(&c, 4);
    nn_net *old = make_model(1), *net = make_model(2);
    assert_ok(nn_flash_save(&flash, old));
    for (c.stuck = 1; c.stuck < 16 + (int)nn_net_image_size(net); c.stuck++) {
        assert_int_equal(nn_flash_save(&flash, net), NN_ERROR_IO);
        assert_true(holds(&flash, old));
    }
    c.stuck = 0;
    assert_ok(nn_flash_save(&flash, net));
    slot_bytes(&c, 1)[100] ^= 1; /* and so does one that decays later */
    assert_true(holds(&flash, old));
    nn_net_destroy(old);
    nn_net_destroy(net);
}

TEST(sequence_numbers_wrap)
{
    chip c;
    const nn_flash flash = make_flash(&c, 4);
    for (uint64_t turn = 0; turn < 5; turn++) {
        nn_net *net = make_model(turn);
        assert_ok(nn_flash_save(&flash, net));
        if (!turn) {
            nni_write_word(&c.words[0][1], UINT32_MAX - 1);
            nni_write_word(&c.words[0][2], 1);
        }
        assert_true(holds(&flash, net));
        nn_net_destroy(net);
    }
}

TEST(an_integer_image_is_saved_and_runs_from_its_slot)
{
    static unsigned char memory[NN_QUANT_BYTES(3, 6, 3)];
    chip c;
    const nn_flash flash = make_flash(&c, 16);
    nn_net *net = make_model(1);
    nn_quant *quant = make_quant(net, 8, NULL), *view;
    size_t bytes, found_bytes;
    const void *image = nn_quant_image(quant, &bytes), *found;
    assert_int_equal(nn_flash_save_image(&flash, image, bytes - 1), NN_ERROR_TRUNCATED);
    assert_ok(nn_flash_save_image(&flash, image, bytes));
    assert_ok(nn_flash_find(&flash, &found, &found_bytes));
    assert_int_equal(found_bytes, bytes);
    assert_memory_equal(found, image, bytes);
    assert_ok(nn_quant_view(&view, memory, sizeof memory, found, found_bytes));
    nn_quant_destroy(quant);
    nn_net_destroy(net);
}

TEST(a_save_that_cannot_work_leaves_flash_alone)
{
    chip c;
    const nn_flash good = make_flash(&c, 8);
    nn_flash bad[6] = {good, good, good, good, good, good};
    nn_net *net = make_model(1);
    bad[0].unit = 12;
    bad[1].unit = 64;
    bad[2].slots[1] = &c.words[0][8];
    bad[3].erase = NULL;
    bad[4].slots[1] = slot_bytes(&c, 1) + 1;
    bad[5].slot_bytes = NN_FLASH_SLOT_BYTES(nn_net_image_size(net), 8) - 1;
    for (size_t i = 0; i < COUNT(bad); i++)
        assert_int_equal(nn_flash_save(&bad[i], net), i < 4   ? NN_ERROR_ARGUMENT
                                                      : i < 5 ? NN_ERROR_ALIGNMENT
                                                              : NN_ERROR_MEMORY);
    assert_int_equal(nn_flash_save(NULL, net), NN_ERROR_ARGUMENT);
    assert_int_equal(nn_flash_save(&good, NULL), NN_ERROR_ARGUMENT);
    assert_int_equal(nn_flash_save_image(&good, NULL, 99), NN_ERROR_ARGUMENT);
    assert_int_equal(nn_flash_find(&good, NULL, NULL), NN_ERROR_ARGUMENT);
    assert_true(c.power == -1);
    bad[5].slot_bytes++;
    assert_ok(nn_flash_save(&bad[5], net));
    nn_net_destroy(net);
}

/* Two large slots. The CPU sees `mapped`, where only the units that is_unit_readable() has accepted
 * since the last erasure hold data, so any other read gives a wrong result. */
enum { GUARDED_SLOT_BYTES = 1024, GUARDED_UNIT = 32, GUARDED_UNITS = 32 };
typedef struct guarded_flash {
    uint32_t mapped[2][GUARDED_SLOT_BYTES / 4], stored[2][GUARDED_SLOT_BYTES / 4];
    unsigned char is_programmed[2][GUARDED_UNITS];
    int remaining_units; /* until a power failure; negative for none */
} guarded_flash;

static nn_status erase_guarded_slot(void *user, uint32_t slot)
{
    guarded_flash *device = user;
    memset(device->mapped[slot], 0xFF, GUARDED_SLOT_BYTES);
    memset(device->is_programmed[slot], 0, GUARDED_UNITS);
    return NN_OK;
}

static nn_status program_guarded_unit(void *user, uint32_t slot, size_t offset, const void *data)
{
    guarded_flash *device = user;
    if (!device->remaining_units--)
        return NN_ERROR_CALLBACK;
    memcpy(&device->stored[slot][offset / 4], data, GUARDED_UNIT);
    device->is_programmed[slot][offset / GUARDED_UNIT] = 1;
    return NN_OK;
}

static int32_t is_unit_readable(void *user, uint32_t slot, size_t offset, size_t bytes)
{
    guarded_flash *device = user;
    assert_true(offset % GUARDED_UNIT == 0 && bytes % GUARDED_UNIT == 0 && bytes > 0 &&
                offset + bytes <= GUARDED_SLOT_BYTES);
    if (memchr(&device->is_programmed[slot][offset / GUARDED_UNIT], 0, bytes / GUARDED_UNIT))
        return 0;
    memcpy(&device->mapped[slot][offset / 4], &device->stored[slot][offset / 4], bytes);
    return 1;
}

static nn_flash create_guarded_flash(guarded_flash *device)
{
    memset(device, 0, sizeof *device);
    device->remaining_units = -1;
    const nn_flash flash = {.size = sizeof flash,
                            .unit = GUARDED_UNIT,
                            .slots = {device->mapped[0], device->mapped[1]},
                            .slot_bytes = GUARDED_SLOT_BYTES,
                            .erase = erase_guarded_slot,
                            .program = program_guarded_unit,
                            .user = device,
                            .is_readable = is_unit_readable};
    return flash;
}

/* Reading these slots is a segmentation fault, as reading erased flash is a bus fault. */
TEST(test_flash_find_does_not_read_unreadable_slots)
{
    const int descriptor = open("/dev/zero", O_RDONLY);
    unsigned char *pages = mmap(NULL, 8192, PROT_NONE, MAP_PRIVATE, descriptor, 0);
    assert_true(pages != MAP_FAILED);
    guarded_flash device;
    nn_flash flash = create_guarded_flash(&device);
    const void *image;
    size_t bytes;
    flash.slots[0] = pages;
    flash.slots[1] = pages + GUARDED_SLOT_BYTES;
    assert_int_equal(nn_flash_find(&flash, &image, &bytes), NN_ERROR_NOT_AN_IMAGE);
    assert_int_equal(munmap(pages, 8192) || close(descriptor), 0);
}

TEST(test_flash_save_with_is_readable_survives_power_failure_at_any_unit)
{
    guarded_flash device;
    nn_net *previous = make_model(1), *net = make_model(2);
    for (int units = 0, is_saved = 0; !is_saved; units++) {
        const nn_flash flash = create_guarded_flash(&device);
        assert_ok(nn_flash_save(&flash, previous));
        device.remaining_units = units;
        is_saved = nn_flash_save(&flash, net) == NN_OK;
        memset(device.mapped, 0xFF, sizeof device.mapped);
        assert_true(holds(&flash, is_saved ? net : previous));
    }
    nn_net_destroy(previous);
    nn_net_destroy(net);
}

/* A 2-8-1 net runs on the kernels for shallow nets, which cache pointers to its biases. */
TEST(test_flash_save_moves_all_of_a_view_to_the_new_slot)
{
    static unsigned char memory[NN_MLP_VIEW_BYTES(0, 2, 8, 1)];
    const float x[] = {0.01f, 30};
    for (int i = 0; i < 4 && is_little_endian(); i++) {
        guarded_flash device;
        const nn_flash flash = create_guarded_flash(&device);
        nn_net *source = i % 2 ? create_oscillator(1) : create_relative_oscillator(1), *view;
        const void *image;
        size_t bytes;
        float expected, y;
        assert_ok(nn_flash_save(&flash, source));
        assert_ok(nn_flash_find(&flash, &image, &bytes));
        assert_ok((i / 2 ? nn_net_view_lean : nn_net_view)(&view, memory, sizeof memory, image,
                                                           bytes, 0));
        assert_ok(nn_net_set_relative(view, 1));
        assert_ok(nn_net_forward(view, x, &expected, 1));
        assert_ok(nn_flash_save(&flash, view));
        device.remaining_units = 0; /* the next save erases the first slot, and fails */
        assert_int_equal(nn_flash_save(&flash, view), NN_ERROR_CALLBACK);
        assert_ok(nn_net_forward(view, x, &y, 1));
        assert_near(y, expected, 0);
        const test_image saved = get_net_image(view), original = get_net_image(source);
        assert_memory_equal(saved.words, original.words, original.bytes);
        nn_net_destroy(source);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cut_at_any_byte_leaves_exactly_the_old_or_the_new_model),
        cmocka_unit_test(a_view_of_the_current_slot_learns_and_is_saved_again_and_again),
        cmocka_unit_test(flash_that_does_not_take_a_byte_keeps_the_old_model),
        cmocka_unit_test(sequence_numbers_wrap),
        cmocka_unit_test(an_integer_image_is_saved_and_runs_from_its_slot),
        cmocka_unit_test(a_save_that_cannot_work_leaves_flash_alone),
        cmocka_unit_test(test_flash_find_does_not_read_unreadable_slots),
        cmocka_unit_test(test_flash_save_with_is_readable_survives_power_failure_at_any_unit),
        cmocka_unit_test(test_flash_save_moves_all_of_a_view_to_the_new_slot),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
