#include "support/testing.h"

#include <dirent.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static nn_net *net;
static nn_quant *quant;
static nn_trainer *trainer;

static void write_bytes(const char *path, const void *data, size_t bytes)
{
    FILE *file = fopen(path, "wb");
    assert_true(file && fwrite(data, 1, bytes, file) == bytes && fclose(file) == 0);
}

static struct stat get_file_info(const char *path)
{
    struct stat info;
    assert_int_equal(lstat(path, &info), 0);
    return info;
}

/* Empties the working directory, and returns the number of entries that it had. */
static size_t remove_all_files(void)
{
    DIR *directory = opendir(".");
    size_t count = 0;
    for (const struct dirent *entry; directory && (entry = readdir(directory)) != NULL;)
        count += unlink(entry->d_name) == 0;
    assert_true(directory && closedir(directory) == 0);
    return count;
}

static nn_status save_image(size_t saver, const char *path, nn_error *error)
{
    return saver == 0   ? nn_net_save(net, path, error)
           : saver == 1 ? nn_quant_save(quant, path, error)
                        : nn_trainer_save(trainer, path, error);
}

TEST(test_save_replaces_only_same_kind)
{
    for (size_t first = 0; first < 3; first++)
        for (size_t second = 0; second < 3; second++) {
            assert_ok(save_image(first, "output", NULL));
            const int is_same_kind = (first == 2) == (second == 2);
            assert_int_equal(save_image(second, "output", NULL),
                             is_same_kind ? NN_OK : NN_ERROR_IO);
            assert_int_equal(remove_all_files(), 1);
        }
}

TEST(test_save_refuses_foreign_contents)
{
    static const char *const contents[] = {
        "a,b\n1,2\n", "\n", "\x89PNG\r\n\x1A\n", "NNC MODL", "FANN_FLO_2.1\n", NN_HISTORY_HEADER};
    for (size_t i = 0; i < COUNT(contents); i++)
        for (size_t saver = 0; saver < 3; saver++) {
            nn_error error;
            write_bytes("model.nn", contents[i], strlen(contents[i]));
            assert_int_equal(save_image(saver, "model.nn", &error), NN_ERROR_IO);
            assert_non_null(
                strstr(error.message, "model.nn: the file exists and is not an nncore"));
            assert_int_equal(get_file_info("model.nn").st_size, strlen(contents[i]));
        }
    assert_ok(nn_file_replace("model.nn", "other text", 10, NULL));
    assert_int_equal(remove_all_files(), 1);
}

TEST(test_nn_net_save_replaces_damaged_model)
{
    unsigned char image[64];
    size_t image_bytes;
    memcpy(image, nn_quant_image(quant, &image_bytes), sizeof image);
    for (size_t i = 0; i < 20; i++) {
        write_bytes("model.nn", image, i);
        assert_ok(nn_net_save(net, "model.nn", NULL));
        image[i] ^= 0x5A;
        write_bytes("model.nn", image, sizeof image);
        image[i] ^= 0x5A;
        assert_ok(nn_net_save(net, "model.nn", NULL));
    }
    assert_int_equal(remove_all_files(), 1);
}

TEST(test_nn_file_replace_refuses_read_only_file)
{
    nn_error error;
    assert_ok(nn_net_save(net, "model.nn", NULL));
    assert_int_equal(chmod("model.nn", 0444) | symlink("model.nn", "link"), 0);
    assert_int_equal(nn_quant_save(quant, "link", &error), NN_ERROR_IO);
    assert_string_equal(error.message, "link: the file is read-only");
    assert_int_equal(nn_file_replace("model.nn", "text", 4, NULL), NN_ERROR_IO);
    assert_int_equal(errno, EACCES);
    assert_int_equal(get_file_info("model.nn").st_size, nn_net_image_size(net));
    assert_int_equal(remove_all_files(), 2);
}

TEST(test_nn_file_check_output_recognizes_kinds)
{
    static const struct {
        const char *contents;
        uint32_t kind; /* NN_FILE_ANY if no other kind matches */
    } cases[] = {{NN_HISTORY_HEADER "\n1,0.5,\n", NN_FILE_HISTORY},
                 {NN_HISTORY_HEADER "\r\n", NN_FILE_HISTORY},
                 {NN_HISTORY_HEADER ",temperature\n", NN_FILE_ANY},
                 {"epoch,loss\n1,2\n", NN_FILE_ANY},
                 {"\x08\x07\x12\x02xy\x28\x81\x01\x3A\x05", NN_FILE_ONNX},
                 {"\x08\x0A\x3A\x05", NN_FILE_ONNX},
                 {"\x08\x07\x12\x7Fxy", NN_FILE_ANY},
                 {"\x08\x07\x10\x01\x3A\x05", NN_FILE_ANY}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        write_bytes("output", cases[i].contents, strlen(cases[i].contents));
        for (uint32_t kind = NN_FILE_ANY; kind <= NN_FILE_ONNX; kind++)
            assert_int_equal(nn_file_check_output("output", kind, NULL),
                             kind == NN_FILE_ANY || kind == cases[i].kind ? NN_OK : NN_ERROR_IO);
    }
    assert_ok(nn_file_check_output("/dev/null", NN_FILE_MODEL, NULL));
    assert_int_equal(nn_file_check_output("", NN_FILE_MODEL, NULL), NN_ERROR_IO);
    assert_int_equal(nn_file_check_output("output/x", NN_FILE_ANY, NULL), NN_ERROR_IO);
    assert_int_equal(nn_file_check_output(NULL, NN_FILE_MODEL, NULL), NN_ERROR_ARGUMENT);
    assert_int_equal(nn_file_check_output("new", NN_FILE_ONNX + 1, NULL), NN_ERROR_ARGUMENT);
    assert_int_equal(remove_all_files(), 1);
}

TEST(test_nn_net_save_follows_dangling_symlinks)
{
    assert_int_equal(mkdir("sub", 0777) | symlink("../second", "sub/first"), 0);
    assert_int_equal(symlink("model.nn", "second") | symlink("loop", "loop"), 0);
    assert_true(nn_file_is_same("sub/first", "./model.nn"));
    assert_false(nn_file_is_same("sub/model.nn", "model.nn"));
    assert_ok(nn_net_save(net, "sub/first", NULL));
    assert_true(S_ISLNK(get_file_info("sub/first").st_mode));
    assert_true(S_ISLNK(get_file_info("second").st_mode));
    assert_int_equal(get_file_info("model.nn").st_size, nn_net_image_size(net));
    assert_int_equal(link("model.nn", "hard"), 0);
    assert_true(nn_file_is_same("hard", "sub/first"));
    assert_false(nn_file_is_same("/dev/null", "/dev/null") || nn_file_is_same("hard", NULL));
    assert_int_equal(nn_net_save(net, "loop", NULL), NN_ERROR_IO);
    assert_int_equal(unlink("sub/first") | rmdir("sub"), 0);
    assert_int_equal(remove_all_files(), 4);
}

TEST(test_nn_net_save_preserves_owner_and_mode)
{
    char name[256] = ""; /* the longest name that most file systems allow */
    memset(name, 'n', sizeof name - 1);
    const mode_t previous_mask = umask(027);
    assert_ok(nn_net_save(net, name, NULL));
    (void)umask(previous_mask);
    assert_int_equal(get_file_info(name).st_mode & 0777, 0640);
    assert_int_equal(chmod(name, 0604), 0);
    const int is_owner_changed = chown(name, 1234, 4321) == 0;
    assert_ok(nn_net_save(net, name, NULL));
    const struct stat info = get_file_info(name);
    assert_int_equal(info.st_mode & 0777, 0604);
    assert_true(!is_owner_changed || (info.st_uid == 1234 && info.st_gid == 4321));
    assert_int_equal(remove_all_files(), 1);
}

/* SIGXFSZ terminates the child in the middle of its write. */
TEST(test_nn_net_save_leaves_no_file_when_killed)
{
    assert_ok(nn_net_save(net, "model.nn", NULL));
    const pid_t child = fork();
    if (child == 0) {
        (void)setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        (void)setrlimit(RLIMIT_FSIZE, &(struct rlimit){16, 16});
        (void)signal(SIGXFSZ, SIG_DFL);
        _exit(nn_quant_save(quant, "model.nn", NULL));
    }
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFSIGNALED(status));
    assert_int_equal(get_file_info("model.nn").st_size, nn_net_image_size(net));
    assert_int_equal(remove_all_files(), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_save_replaces_only_same_kind),
        cmocka_unit_test(test_save_refuses_foreign_contents),
        cmocka_unit_test(test_nn_net_save_replaces_damaged_model),
        cmocka_unit_test(test_nn_file_replace_refuses_read_only_file),
        cmocka_unit_test(test_nn_file_check_output_recognizes_kinds),
        cmocka_unit_test(test_nn_net_save_follows_dangling_symlinks),
        cmocka_unit_test(test_nn_net_save_preserves_owner_and_mode),
        cmocka_unit_test(test_nn_net_save_leaves_no_file_when_killed),
    };
    const uint32_t sizes[] = {1, 3, 1};
    const float x[] = {-1, 0, 1};
    char directory[] = "/tmp/nncore-test-XXXXXX";
    if (!mkdtemp(directory) || chdir(directory) ||
        nn_net_create_mlp(&net, sizes, COUNT(sizes), NN_TANH, NN_LINEAR, 1) ||
        nn_trainer_create(&trainer, net, nn_rule_adam(), NULL) ||
        nn_quantize(&quant, net, x, COUNT(x), NULL, NULL, NULL))
        return 1;
    const int failure_count = cmocka_run_group_tests(tests, NULL, NULL);
    nn_quant_destroy(quant);
    nn_trainer_destroy(trainer);
    nn_net_destroy(net);
    return failure_count || rmdir(directory);
}
