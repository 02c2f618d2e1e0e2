/* Runs the calls that misuse.py writes, each in a process of its own. None may crash or hang. */
#include "support/testing.h"

#include <float.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SPARE_BYTES = 1 << 17, SUCCEEDED = 0, REFUSED = 64, NO_MORE = 65 };

static struct {
    const char *path;
    uint32_t sizes[3];
    nn_layer layers[3];
    nn_net_spec spec;
    nn_net *net;
    nn_trainer *trainer;
    nn_quant *quant;
    nn_table *table;
    nn_dataset *dataset;
    nn_predictor *predictor;
    nn_replay *replay;
    void *image, *checkpoint, *quant_image;
    size_t image_bytes;
    nn_samples samples;
    nn_data data;
    nn_record record;
    nn_source source;
    nn_flash flash;
    nn_port port;
    nn_column_data column;
} f = {.path = "misuse.c",
       .sizes = {2, 3, 1},
       .port = {0, 1, 0, 1, 0},
       .image_bytes = SPARE_BYTES,
       .layers = {{.units = 2}, {.units = 3, .activation = NN_TANH}, {.units = 1}}};

static void *spare(void)
{
    static uint64_t blocks[24][SPARE_BYTES / sizeof(uint64_t)];
    static size_t used;
    assert_true(used < COUNT(blocks));
    return blocks[used++];
}

static void *sized(uint32_t size)
{
    return memcpy(spare(), &size, sizeof size);
}

static nn_status discard(void *user, const void *data, size_t bytes)
{
    (void)user;
    return data && bytes ? NN_OK : NN_ERROR_CALLBACK;
}

static nn_status erase_slot(void *user, uint32_t slot)
{
    memset((char *)user + slot * 4096, 0xFF, 4096);
    return NN_OK;
}

static nn_status program_unit(void *user, uint32_t slot, size_t offset, const void *data)
{
    memcpy((char *)user + slot * 4096 + offset, data, 8);
    return NN_OK;
}

/* The net is dynamic in the second round, so that the calls for those get past their first check.
 */
static void make_fixtures(int dynamic)
{
    static const nn_link links[] = {{0, 1, 0, 0}, {1, 2, 0, 0}, {2, 1, 1, 0}};
    static const float x[] = {0, 0, 0, 1, 1, 0, 1, 1}, y[] = {0, 1, 1, 0};
    static const char text[] = "a,b,y\n1,2,3\n4,6,5\n";
    char *flash = spare();
    size_t bytes;
    f.spec = (nn_net_spec){.size = sizeof f.spec,
                           .layer_count = 3,
                           .link_count = dynamic ? 3 : 2,
                           .layers = f.layers,
                           .links = links};
    f.samples = (nn_samples){.x = x, .target = y, .rows = 4};
    f.data = (nn_data){.values = x, .rows = 4, .columns = 2};
    f.record = (nn_record){x, y, 4};
    f.source = (nn_source){.size = sizeof f.source, .data = text, .bytes = sizeof text - 1};
    f.flash = (nn_flash){.size = sizeof f.flash,
                         .unit = 8,
                         .slots = {flash, flash + 4096},
                         .slot_bytes = 4096,
                         .erase = erase_slot,
                         .program = program_unit,
                         .user = flash};
    f.column = (nn_column_data){.name = "a", .numbers = y};
    assert_ok(nn_net_create(&f.net, &f.spec));
    assert_ok(nn_trainer_create(&f.trainer, f.net, nn_rule_adam(), NULL));
    assert_ok(nn_net_write_image(f.net, f.image = spare(), SPARE_BYTES));
    assert_ok(nn_trainer_write_checkpoint(f.trainer, f.checkpoint = spare(), SPARE_BYTES));
    if (dynamic)
        return;
    assert_ok(nn_table_read(&f.table, &f.source, NULL));
    assert_ok(nn_table_encode(f.table, NULL, &f.dataset, NULL));
    assert_ok(nn_predictor_create(&f.predictor, f.table, f.net, NULL, NULL));
    assert_ok(nn_replay_init(&f.replay, spare(), SPARE_BYTES, f.net, 4));
    assert_ok(nn_quantize(&f.quant, f.net, x, 4, NULL, NULL, NULL));
    const void *image = nn_quant_image(f.quant, &bytes);
    f.quant_image = memcpy(spare(), image, bytes);
}

/* Describes a case, and makes the call if `run` is set. */
static int try_case(int number, int run, const char **text, int *sound)
{
#define STATUS(n, is_sound, call)                                                                  \
    case n:                                                                                        \
        *text = #call, *sound = is_sound;                                                          \
        return run && (call) == NN_OK ? SUCCEEDED : REFUSED;
#define OTHER(n, is_sound, call)                                                                   \
    case n:                                                                                        \
        *text = #call, *sound = is_sound;                                                          \
        if (run)                                                                                   \
            (void)(call);                                                                          \
        return SUCCEEDED;
    switch (number) {
#include "cases.h"
    default:
        return NO_MORE;
    }
}

TEST(null_zero_and_huge_arguments_never_crash)
{
    int calls = 0, functions = 0, working = 0, faults = 0, sound, status;
    const char *text;
    for (int dynamic = 0; dynamic < 2; dynamic++) {
        make_fixtures(dynamic);
        for (int number = 0; try_case(number, 0, &text, &sound) != NO_MORE; number++) {
            if (dynamic && !strstr(text, "f.net") && !strstr(text, "f.trainer"))
                continue;
            if (fork() == 0) {
                alarm(60);
                _exit(try_case(number, 1, &text, &sound));
            }
            wait(&status);
            const int outcome = WIFEXITED(status) ? WEXITSTATUS(status) : -1;
            if (outcome != SUCCEEDED && outcome != REFUSED) {
                print_error("crash or hang: %s\n", text);
                faults++;
            }
            calls++;
            functions += sound && !dynamic;
            working += sound && !dynamic && outcome == SUCCEEDED;
        }
    }
    print_message("%d calls to %d functions; %d succeed with the sound arguments\n", calls,
                  functions, working);
    assert_int_equal(faults, 0);
    assert_true(4 * working > 3 * functions); /* or the bad arguments would hide behind others */
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(null_zero_and_huge_arguments_never_crash)};
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    (void)fflush(NULL);
    _exit(failures); /* the fixtures are not freed */
}
