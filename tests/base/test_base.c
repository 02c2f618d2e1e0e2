#include "support/testing.h"

#include "base/arena.h"
#include "base/bytes.h"
#include "base/random.h"
#include "base/scalar.h"

TEST(crc_gives_the_standard_check_value_in_pieces_of_any_size)
{
    unsigned char data[3001];
    uint32_t crc = 0;
    assert_int_equal(nni_crc32(0, "123456789", 9), 0xCBF43926u);
    for (size_t i = 0; i < sizeof data; i++) {
        data[i] = (unsigned char)(i * i >> 3);
        crc = nni_crc32(crc, data + i, 1);
    }
    assert_int_equal(nni_crc32(0, data, sizeof data), crc);
}

TEST(scalar_functions_match_libm)
{
    for (int i = -2000; i <= 2000; i++) {
        const float z = (float)i * 0.04f, x = expf(z);
        assert_near(nni_sqrt(x) / sqrt((double)x), 1, 3e-7);
        assert_near(nni_log(x), log((double)x), 3e-7 * (1 + fabsf(z)));
        assert_near(nni_exp(z) / exp((double)z), 1, 5e-6);
    }
    assert_near(nni_power(0.999f, 1000), pow(0.999f, 1000), 1e-4);
    assert_near(nni_power(0.9f, UINT64_MAX), 0, 0);
}

TEST(random_numbers_have_the_right_moments)
{
    enum { DRAWS = 60000 };
    double uniform[2] = {0}, normal[2] = {0}, dice[6] = {0};
    nn_random random;
    nn_random_seed(&random, 0);
    for (int i = 0; i < DRAWS; i++) {
        const double u = nn_random_uniform(&random), n = nn_random_normal(&random);
        assert_true(u != 0 && fabs(u) < 1);
        uniform[0] += u, uniform[1] += u * u, normal[0] += n, normal[1] += n * n;
        dice[nn_random_below(&random, 6)]++;
    }
    assert_near(uniform[0] / (double)DRAWS, 0, 0.01);
    assert_near(uniform[1] / (double)DRAWS, 1.0 / 3, 0.01);
    assert_near(normal[0] / (double)DRAWS, 0, 0.02);
    assert_near(normal[1] / (double)DRAWS, 1, 0.02);
    for (int face = 0; face < 6; face++)
        assert_near(dice[face] / (double)DRAWS, 1.0 / 6, 0.01);
}

TEST(a_shuffle_visits_every_row_once)
{
    nn_random random;
    nn_random_seed(&random, 1);
    for (uint32_t count = 1; count < 300; count++) {
        unsigned char seen[300] = {0};
        uint32_t unmoved = 0;
        nni_shuffle shuffle;
        nni_shuffle_draw(&shuffle, count, &random);
        for (uint32_t i = 0; i < count; i++) {
            const uint32_t row = nni_shuffle_at(&shuffle, i);
            assert_true(row < count && !seen[row]++);
            unmoved += row == i;
        }
        assert_true(unmoved < 12);
    }
}

TEST(an_arena_reports_overflow_instead_of_wrapping)
{
    nni_arena arena = {NULL, 0};
    size_t bytes;
    nni_arena_take(&arena, SIZE_MAX / 4 + 2, 4);
    nni_arena_take(&arena, 1, 1);
    assert_int_equal(nni_arena_size(&arena, &bytes), NN_ERROR_LIMIT);
}

TEST(structs_of_earlier_and_later_versions_are_read_safely)
{
    uint32_t ours[3], earlier[] = {8, 5}, later[] = {16, 5, 6, 0}, unset[] = {0};
    assert_ok(nni_read_struct(ours, sizeof ours, earlier));
    assert_true(ours[1] == 5 && ours[2] == 0);
    assert_ok(nni_read_struct(ours, sizeof ours, later));
    later[3] = 1;
    assert_int_equal(nni_read_struct(ours, sizeof ours, later), NN_ERROR_UNSUPPORTED);
    assert_int_equal(nni_read_struct(ours, sizeof ours, unset), NN_ERROR_ARGUMENT);
}

TEST(every_status_has_words_of_its_own)
{
    for (nn_status status = NN_OK; status <= NN_ERROR_CALLBACK; status++)
        for (nn_status other = -1; other < status; other++)
            assert_true(strcmp(nn_status_text(status), nn_status_text(other)) != 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(crc_gives_the_standard_check_value_in_pieces_of_any_size),
        cmocka_unit_test(scalar_functions_match_libm),
        cmocka_unit_test(random_numbers_have_the_right_moments),
        cmocka_unit_test(a_shuffle_visits_every_row_once),
        cmocka_unit_test(an_arena_reports_overflow_instead_of_wrapping),
        cmocka_unit_test(structs_of_earlier_and_later_versions_are_read_safely),
        cmocka_unit_test(every_status_has_words_of_its_own),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
