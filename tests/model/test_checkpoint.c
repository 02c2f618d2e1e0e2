/* Checkpoints: a resumed run equals an unbroken one, and a bad image changes nothing. */
#include "base/bytes.h"
#include "base/scalar.h"
#include "support/lessons.h"

#include <stdio.h>
#include <unistd.h>

enum { ROWS = 24, EPOCHS = 60 };

typedef struct image {
    unsigned char *bytes;
    size_t size;
} image;

static image take_image(const pupil *p)
{
    image taken = {NULL, nn_trainer_checkpoint_size(p->trainer)};
    taken.bytes = malloc(taken.size);
    assert_ok(nn_trainer_write_checkpoint(p->trainer, taken.bytes, taken.size));
    return taken;
}

static void assert_state_is(const pupil *p, image expected)
{
    const image now = take_image(p);
    assert_int_equal(now.size, expected.size);
    assert_memory_equal(now.bytes, expected.bytes, now.size);
    free(now.bytes);
}

/* A user's rule, with state and a use for the count of steps. */
static nn_status fading_update(const nn_update *u)
{
    for (size_t i = 0; i < u->count; i++) {
        u->slots[2][i] = 0.5f * u->slots[2][i] + u->gradient[i];
        u->weights[i] -= u->slots[2][i] / (float)(10 + u->step);
    }
    return NN_OK;
}

static const nn_rule fading = {.size = sizeof fading,
                               .needs = NN_NEEDS_GRADIENT,
                               .slots = 3,
                               .batch = 5,
                               .update = fading_update};

/* The built-in rules, and then the user's. */
static const nn_rule *rule_number(uint32_t k)
{
    return nn_rule_at(k) ? nn_rule_at(k) : k && nn_rule_at(k - 1) ? &fading : NULL;
}

typedef struct course {
    const nn_rule *rule;
    float x[ROWS * 4], target[ROWS * 2];
    nn_samples training, validation;
    nn_run_config run;
} course;

/* The targets are noise, so the best weights on the validation set soon lie in the past. */
static void plan_course(course *c, const nn_rule *rule)
{
    const int supervised = !(rule->needs & NN_NEEDS_NO_TARGET);
    nn_random random;
    nn_random_seed(&random, 3);
    for (size_t i = 0; i < COUNT(c->x); i++)
        c->x[i] = c->target[i / 2] = nn_random_uniform(&random);
    for (size_t i = 0; i < COUNT(c->target); i++)
        c->target[i] = nn_random_uniform(&random);
    c->rule = rule;
    c->training = (nn_samples){.x = c->x, .target = supervised ? c->target : NULL, .rows = 16};
    c->validation = (nn_samples){.x = c->x + 64, .target = c->target + 32, .rows = 8};
    c->run = (nn_run_config){.epochs = EPOCHS,
                             .patience = supervised ? 45 : 0,
                             .flags = NN_RUN_RESUME,
                             .validation = supervised ? &c->validation : NULL};
}

static pupil enrol(const course *c, uint64_t seed)
{
    return make_pupil(c->rule, 4, c->rule->needs & NN_NEEDS_ACTIVITY ? 0 : 5, 2, NN_TANH, seed);
}

typedef struct camera {
    const pupil *p;
    uint32_t epoch;
    image taken;
} camera;

static int32_t take_at_epoch(void *user, const nn_progress *progress)
{
    camera *shot = user;
    if (progress->epoch == shot->epoch)
        shot->taken = take_image(shot->p);
    return 0;
}

static pupil begin_course(const course *c, float range)
{
    pupil p = enrol(c, 1);
    assert_ok(nn_net_randomize(p.net, 1, range));
    assert_ok(nn_trainer_set(p.trainer, "bound", 30));
    if (range > 1)
        assert_ok(nn_trainer_set(p.trainer, "steepness", 8));
    return p;
}

static void check_resumed_run(const course *c, float range, uint32_t cut)
{
    pupil unbroken = begin_course(c, range), stopped = begin_course(c, range);
    camera shot = {&unbroken, cut, {NULL, 0}};
    nn_run_config watched = c->run, shorter = c->run;
    watched.progress = take_at_epoch;
    watched.user = &shot;
    shorter.epochs = cut;
    const nn_progress expected = run_pupil(&unbroken, &c->training, watched);
    run_pupil(&stopped, &c->training, shorter);
    const image end = take_image(&unbroken), ways[] = {take_image(&stopped), shot.taken};
    for (size_t way = 0; way < COUNT(ways) && ways[way].bytes; way++) {
        pupil resumed = enrol(c, 99);
        assert_ok(nn_trainer_read_checkpoint(resumed.trainer, ways[way].bytes, ways[way].size));
        const nn_progress result = run_pupil(&resumed, &c->training, c->run);
        assert_memory_equal(&result, &expected, sizeof result);
        assert_same_params(params_of(&resumed), params_of(&unbroken));
        assert_state_is(&resumed, end);
        free(ways[way].bytes);
        free_pupil(&resumed);
    }
    free(end.bytes);
    free_pupil(&unbroken);
    free_pupil(&stopped);
}

TEST(a_resumed_run_equals_an_unbroken_one_for_every_rule)
{
    for (uint32_t k = 0; rule_number(k); k++) {
        course c;
        plan_course(&c, rule_number(k));
        check_resumed_run(&c, 1, 2);
        check_resumed_run(&c, 1, 33);
        c.run.validation = NULL;
        check_resumed_run(&c, 1, 33);
    }
}

TEST(a_run_resumes_in_the_middle_of_a_flat_spot)
{
    course c;
    plan_course(&c, nn_rule_sgd());
    c.run.patience = EPOCHS;
    for (uint32_t cut = 10; cut < EPOCHS; cut += 15)
        check_resumed_run(&c, 30, cut);
}

static pupil make_elman(const nn_rule *rule, uint64_t seed)
{
    const nn_layer layers[] = {{.units = 4}, {.units = 3, .activation = NN_GAUSSIAN}, {.units = 2}};
    const nn_link links[] = {{0, 1, 0, 0}, {1, 1, 2, 0}, {1, 2, 0, 0}, {0, 2, 3, 0}};
    const nn_net_spec spec = {sizeof spec, 3, 4, 0, seed, layers, links, NULL, NULL};
    const nn_trainer_config config = {.size = sizeof config, .window = 4};
    pupil p;
    assert_ok(nn_net_create(&p.net, &spec));
    assert_ok(nn_trainer_create(&p.trainer, p.net, rule, &config));
    return p;
}

static void check_resumed_steps(const course *c, pupil unbroken, pupil resumed)
{
    for (size_t r = 0; r < ROWS; r++) {
        const float *target = c->training.target ? c->target + 2 * r : NULL;
        if (r == 13) {
            const image taken = take_image(&unbroken);
            assert_ok(nn_trainer_read_checkpoint(resumed.trainer, taken.bytes, taken.size));
            free(taken.bytes);
        }
        assert_ok(nn_trainer_step(unbroken.trainer, c->x + 4 * r, target, 1, NULL));
        if (r >= 13 || r % 2) /* what it did before the checkpoint must leave no trace */
            assert_ok(nn_trainer_step(resumed.trainer, c->x + 4 * r, target, 1, NULL));
    }
    assert_same_params(params_of(&resumed), params_of(&unbroken));
    free_pupil(&unbroken);
    free_pupil(&resumed);
}

TEST(single_steps_resume_too_even_through_time)
{
    for (uint32_t k = 0; rule_number(k); k++) {
        course c;
        plan_course(&c, rule_number(k));
        check_resumed_steps(&c, enrol(&c, 1), enrol(&c, 2));
        if (!(c.rule->needs & (NN_NEEDS_ACTIVITY | NN_NEEDS_JACOBIAN)))
            check_resumed_steps(&c, make_elman(c.rule, 1), make_elman(c.rule, 2));
    }
}

static void repair_checksum(image *damaged)
{
    nni_write_word(damaged->bytes + 12, (uint32_t)damaged->size);
    nni_write_word(damaged->bytes + damaged->size - 4,
                   nni_crc32(0, damaged->bytes, damaged->size - 4));
}

/* Every number in it is exact, so every machine must give these very bytes. */
TEST(the_image_is_the_same_on_every_machine)
{
    const float params[] = {1, 2, 3, 4, 5}, x[] = {1, 0, 1, 0}, target = 7;
    const float ending[] = {0, 2,  2, 4, 4, /* the weights */ 1, 2, 3, 4, 5, /* the snapshot */ -1,
                            0, -1, 0, -1 /* the last change */};
    pupil p = make_pupil(nn_rule_momentum(), 4, 0, 1, NN_LINEAR, 1);
    assert_ok(nn_net_set_params(p.net, params, 5));
    assert_ok(nn_trainer_snapshot(p.trainer));
    assert_ok(nn_trainer_set(p.trainer, "rate", 0.5f));
    const float rows[] = {x[0], x[1], x[2], x[3], x[0], x[1], x[2], x[3]},
                targets[] = {target, target};
    assert_ok(nn_trainer_step(p.trainer, rows, targets, 2, NULL)); /* a batch step: version 1 */
    const image taken = take_image(&p);
    for (size_t i = 0; i < COUNT(ending); i++)
        assert_near(
            nni_float(nni_read_word(taken.bytes + taken.size - 4 * (COUNT(ending) + 1 - i))),
            ending[i], 0);
    assert_int_equal(taken.size, 196);
    assert_int_equal(nni_read_word(taken.bytes + taken.size - 4), 0xF2BF0F9Du);
    free(taken.bytes);
    free_pupil(&p);
}

TEST(no_rule_has_a_state_whose_size_depends_on_the_machine)
{
    size_t total = 0;
    for (uint32_t k = 0; k < 12; k++) {
        pupil p = make_pupil(nn_rule_at(k), 4, 0, 2, NN_LINEAR, 1);
        total += nn_trainer_checkpoint_size(p.trainer);
        free_pupil(&p);
    }
    assert_int_equal(total, 8088);
}

TEST(every_truncation_bit_flip_and_wild_word_is_refused_and_changes_nothing)
{
    pupil p = make_pupil(nn_rule_momentum(), 2, 2, 1, NN_LINEAR, 1);
    run_pupil(&p, &xor_samples, (nn_run_config){.epochs = 3});
    const image good = take_image(&p);
    run_pupil(&p, &xor_samples, (nn_run_config){.epochs = 2});
    const image before = take_image(&p);
    image bad = {calloc(good.size + 4, 1), good.size};
    for (size_t size = 0; size < good.size; size++)
        assert_int_equal(nn_trainer_read_checkpoint(p.trainer, good.bytes, size),
                         NN_ERROR_TRUNCATED);
    for (size_t bit = 0; bit < 8 * good.size; bit++) {
        memcpy(bad.bytes, good.bytes, good.size);
        bad.bytes[bit / 8] ^= (unsigned char)(1 << bit % 8);
        assert_int_not_equal(nn_trainer_read_checkpoint(p.trainer, bad.bytes, bad.size), NN_OK);
    }
    for (bad.size = 20; bad.size <= good.size + 4; bad.size += 4) {
        memcpy(bad.bytes, good.bytes, good.size);
        repair_checksum(&bad);
        if (bad.size != good.size)
            assert_int_equal(nn_trainer_read_checkpoint(p.trainer, bad.bytes, bad.size),
                             NN_ERROR_MALFORMED);
    }
    assert_state_is(&p, before);

    size_t accepted = 0;
    bad.size = good.size;
    for (size_t at = 20; at < good.size - 4; at += 4) {
        memcpy(bad.bytes, good.bytes, good.size);
        nni_write_word(bad.bytes + at, UINT32_MAX);
        repair_checksum(&bad);
        accepted += nn_trainer_read_checkpoint(p.trainer, bad.bytes, bad.size) == NN_OK;
    }
    assert_int_equal(accepted, 7); /* the counts of steps, suspects and epochs, and the generator */
    free(good.bytes);
    free(before.bytes);
    free(bad.bytes);
    free_pupil(&p);
}

TEST(test_trainer_read_checkpoint_validates_gate_section)
{
    enum { GATE_WORDS = 43, UNRESTRICTED_WORDS = 21 }; /* counters and port histories */
    const float x[] = {1, 0}, target = 1;
    pupil p = make_pupil(nn_rule_adam(), 2, 2, 1, NN_LINEAR, 1);
    assert_ok(nn_trainer_step(p.trainer, x, &target, 1, NULL));
    const image good = take_image(&p);
    const size_t payload = good.size - 8 - 4 * (size_t)GATE_WORDS;
    assert_int_equal(nni_read_word(good.bytes + 8), 2);
    assert_memory_equal(good.bytes + payload - 12, "GATE", 4);
    image bad = {malloc(good.size), good.size};
    size_t accepted_count = 0;
    for (size_t word = 0; word < GATE_WORDS; word++) {
        memcpy(bad.bytes, good.bytes, good.size);
        nni_write_word(bad.bytes + payload + 4 * word, UINT32_MAX);
        repair_checksum(&bad);
        const nn_status status = nn_trainer_read_checkpoint(p.trainer, bad.bytes, bad.size);
        if (status) {
            assert_int_equal(status, NN_ERROR_MALFORMED);
            assert_state_is(&p, good);
            continue;
        }
        accepted_count++;
        assert_ok(nn_trainer_step(p.trainer, x, &target, 1, NULL));
        assert_ok(nn_trainer_read_checkpoint(p.trainer, good.bytes, good.size));
    }
    assert_int_equal(accepted_count, UNRESTRICTED_WORDS);

    memcpy(bad.bytes, good.bytes, good.size);
    bad.bytes[payload - 12] = 'X'; /* an optional section of an unknown tag is skipped */
    repair_checksum(&bad);
    assert_ok(nn_trainer_read_checkpoint(p.trainer, bad.bytes, bad.size));
    free(good.bytes);
    free(bad.bytes);
    free_pupil(&p);
}

TEST(a_checkpoint_of_something_else_is_a_mismatch)
{
    const nn_port scaled = {.center = 1, .spread = 2};
    pupil p[] = {make_pupil(nn_rule_adam(), 2, 3, 1, NN_LINEAR, 1),
                 make_pupil(nn_rule_rprop(), 2, 3, 1, NN_LINEAR, 1),
                 make_pupil(nn_rule_adam(), 2, 4, 1, NN_LINEAR, 1),
                 make_pupil(nn_rule_adam(), 2, 3, 1, NN_TANH, 1),
                 make_pupil(nn_rule_adam(), 2, 3, 1, NN_LINEAR, 1),
                 make_pupil(nn_rule_adam(), 2, 3, 1, NN_LINEAR, 1),
                 make_pupil(nn_rule_adam(), 2, 3, 1, NN_LINEAR, 2)};
    assert_ok(nn_net_set_port(p[4].net, 2, &scaled));
    for (size_t k = 5; k < COUNT(p); k++) { /* these two differ in their frozen weights */
        nn_trainer_destroy(p[k].trainer);
        assert_ok(nn_net_freeze(p[k].net, 1, 1));
        assert_ok(nn_trainer_create(&p[k].trainer, p[k].net, nn_rule_adam(), NULL));
    }
    for (size_t from = 0; from < COUNT(p); from++) {
        const image taken = take_image(&p[from]);
        for (size_t to = 0; to < COUNT(p); to++)
            assert_int_equal(nn_trainer_read_checkpoint(p[to].trainer, taken.bytes, taken.size),
                             to == from ? NN_OK : NN_ERROR_MISMATCH);
        free(taken.bytes);
    }
    for (size_t k = 0; k < COUNT(p); k++)
        free_pupil(&p[k]);
}

static nn_status refuse(void *calls, const void *data, size_t bytes)
{
    (void)data;
    (void)bytes;
    ++*(int *)calls;
    return NN_ERROR_IO;
}

TEST(writing_fails_cleanly)
{
    unsigned char small[64];
    int calls = 0;
    pupil p = make_pupil(nn_rule_adam(), 2, 3, 1, NN_LINEAR, 1);
    assert_int_equal(nn_trainer_write_checkpoint(p.trainer, small, sizeof small), NN_ERROR_MEMORY);
    assert_int_equal(nn_trainer_stream_checkpoint(p.trainer, refuse, &calls), NN_ERROR_IO);
    assert_int_equal(calls, 1);
    assert_int_equal(nn_trainer_stream_checkpoint(p.trainer, NULL, NULL), NN_ERROR_ARGUMENT);
    assert_int_equal(nn_trainer_write_checkpoint(NULL, small, sizeof small), NN_ERROR_ARGUMENT);
    assert_int_equal(nn_trainer_read_checkpoint(NULL, small, sizeof small), NN_ERROR_ARGUMENT);
    assert_int_equal(nn_trainer_read_checkpoint(p.trainer, NULL, 0), NN_ERROR_ARGUMENT);
    assert_int_equal(nn_trainer_checkpoint_size(NULL), 0);
    free_pupil(&p);
}

TEST(files_hold_checkpoints_and_errors_name_the_file)
{
    char path[] = "/tmp/nncore-checkpoint-XXXXXX";
    assert_int_equal(close(mkstemp(path)), 0);
    pupil p = make_pupil(nn_rule_adam(), 2, 3, 1, NN_LINEAR, 1);
    pupil same = make_pupil(nn_rule_adam(), 2, 3, 1, NN_LINEAR, 2);
    pupil other = make_pupil(nn_rule_sgd(), 2, 3, 1, NN_LINEAR, 1);
    nn_error error;
    assert_ok(nn_trainer_save(p.trainer, path, &error));
    assert_int_equal(nn_trainer_save(NULL, path, &error), NN_ERROR_ARGUMENT);
    assert_ok(nn_trainer_load(same.trainer, path, &error));
    assert_same_params(params_of(&same), params_of(&p));
    assert_int_equal(nn_trainer_load(other.trainer, path, &error), NN_ERROR_MISMATCH);
    assert_non_null(strstr(error.message, path));
    assert_int_equal(remove(path), 0);
    assert_ok(nn_net_save(p.net, path, &error));
    assert_int_equal(nn_trainer_load(p.trainer, path, &error), NN_ERROR_NOT_AN_IMAGE);
    assert_int_equal(remove(path), 0);
    assert_int_equal(nn_trainer_load(p.trainer, path, &error), NN_ERROR_IO);
    free_pupil(&p);
    free_pupil(&same);
    free_pupil(&other);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_resumed_run_equals_an_unbroken_one_for_every_rule),
        cmocka_unit_test(a_run_resumes_in_the_middle_of_a_flat_spot),
        cmocka_unit_test(single_steps_resume_too_even_through_time),
        cmocka_unit_test(the_image_is_the_same_on_every_machine),
        cmocka_unit_test(no_rule_has_a_state_whose_size_depends_on_the_machine),
        cmocka_unit_test(every_truncation_bit_flip_and_wild_word_is_refused_and_changes_nothing),
        cmocka_unit_test(test_trainer_read_checkpoint_validates_gate_section),
        cmocka_unit_test(a_checkpoint_of_something_else_is_a_mismatch),
        cmocka_unit_test(writing_fails_cleanly),
        cmocka_unit_test(files_hold_checkpoints_and_errors_name_the_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
