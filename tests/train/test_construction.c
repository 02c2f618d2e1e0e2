/* What nn_trainer_init() decides once: the fast path of the rule, and the layout of the tape. */
#include "support/testing.h"

static nn_status count_update(const nn_update *update)
{
    ++*(int *)update->user;
    return NN_OK;
}

TEST(test_trainer_step_calls_replaced_update_callback)
{
    const nn_rule *rules[] = {nn_rule_sgd(), nn_rule_momentum(), nn_rule_adam()};
    const uint32_t sizes[] = {2, 4, 1};
    const float x[] = {0.5f, -0.5f}, target = 1;
    for (size_t run = 0; run < 2 * COUNT(rules); run++) {
        int call_count = 0;
        nn_rule rule = *rules[run / 2];
        rule.update = count_update;
        rule.user = &call_count;
        rule.slots = run % 2 ? rule.slots : 0;
        nn_net *net;
        nn_trainer *trainer;
        float before, after;
        assert_ok(nn_net_create_mlp(&net, sizes, 3, NN_TANH, NN_LINEAR, 1));
        assert_ok(nn_trainer_create(&trainer, net, &rule, NULL));
        assert_ok(nn_net_forward(net, x, &before, 1));
        assert_ok(nn_trainer_step(trainer, x, &target, 1, NULL));
        assert_ok(nn_net_forward(net, x, &after, 1));
        assert_true(call_count > 0);
        assert_near(after, before, 0);
        nn_trainer_destroy(trainer);
        nn_net_destroy(net);
    }
}

TEST(test_trainer_checkpoint_size_does_not_write_trainer)
{
    const nn_layer layers[] = {{.units = 1}, {.units = 1}};
    const nn_link links[] = {{0, 1, 0, 0}, {1, 1, 1, 0}};
    const nn_net_spec spec = {
        .size = sizeof spec, .layer_count = 2, .link_count = 2, .layers = layers, .links = links};
    nn_net *net;
    nn_trainer *trainer;
    size_t bytes;
    assert_ok(nn_net_create(&net, &spec));
    assert_ok(nn_trainer_size(net, nn_rule_sgd(), NULL, &bytes));
    unsigned char *memory = calloc(2, bytes);
    assert_ok(nn_trainer_init(&trainer, memory, bytes, net, nn_rule_sgd(), NULL));
    memcpy(memory + bytes, memory, bytes);
    assert_true(nn_trainer_checkpoint_size(trainer) > 0);
    assert_memory_equal(memory, memory + bytes, bytes);
    free(memory);
    nn_net_destroy(net);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_trainer_step_calls_replaced_update_callback),
        cmocka_unit_test(test_trainer_checkpoint_size_does_not_write_trainer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
