/* Opening tables, and encoding them as the options say. */
#include "cli.h"

#include <errno.h>
#include <iconv.h>

typedef struct transcoder {
    FILE *file;
    iconv_t conversion;
    const char *name, *encoding;
    size_t offset;        /* of `raw` in the file */
    size_t raw_bytes;     /* read, and not yet converted */
    size_t given, filled; /* of `text` */
    char raw[16384], text[65536];
} transcoder;

const char *file_name(const char *path)
{
    return strcmp(path, "-") == 0 ? "standard input" : path;
}

static void transcode_more(transcoder *t)
{
    t->raw_bytes += fread(t->raw + t->raw_bytes, 1, sizeof t->raw - t->raw_bytes, t->file);
    if (ferror(t->file))
        fail(EXIT_INPUT, "%s: %s", t->name, strerror(errno));
    char *from = t->raw, *to = t->text;
    size_t room = sizeof t->text;
    const int stopped = iconv(t->conversion, &from, &t->raw_bytes, &to, &room) == (size_t)-1;
    t->offset += (size_t)(from - t->raw);
    if (stopped && (errno == EILSEQ || (errno == EINVAL && feof(t->file))))
        fail(EXIT_INPUT, "%s: byte %zu is not valid %s", t->name, t->offset + 1, t->encoding);
    memmove(t->raw, from, t->raw_bytes);
    t->given = 0;
    t->filled = sizeof t->text - room;
}

static nn_status read_transcoded(void *user, void *buffer, size_t capacity, size_t *bytes)
{
    transcoder *t = user;
    while (t->given == t->filled && (t->raw_bytes || !feof(t->file)))
        transcode_more(t);
    *bytes = t->filled - t->given < capacity ? t->filled - t->given : capacity;
    memcpy(buffer, t->text + t->given, *bytes);
    t->given += *bytes;
    return NN_OK;
}

static transcoder *open_transcoder(const char *path, const char *encoding)
{
    transcoder *t = allocate(1, sizeof *t);
    t->name = file_name(path);
    t->encoding = encoding;
    t->conversion = iconv_open("UTF-8", encoding);
    if ((intptr_t)t->conversion == -1)
        fail(EXIT_USAGE, "--encoding '%s' is not one that `iconv -l` lists", encoding);
    t->file = strcmp(path, "-") == 0 ? stdin : fopen(path, "rb");
    if (!t->file)
        fail(EXIT_INPUT, "%s: %s", path, strerror(errno));
    return t;
}

static uint32_t separator_option(const arguments *args)
{
    const char *text = args->value[OPTION_SEPARATOR];
    if (!text)
        return 0;
    if (strcmp(text, "tab") == 0 || strcmp(text, "\\t") == 0)
        return '\t';
    if (strcmp(text, "space") == 0)
        return ' ';
    if (text[1] || (unsigned char)text[0] > 127)
        fail(EXIT_USAGE, "--separator takes one character, tab or space, not '%s'", text);
    return (unsigned char)text[0];
}

static uint32_t decimal_option(const arguments *args)
{
    const char *text = args->value[OPTION_DECIMAL];
    if (text && strcmp(text, ".") != 0 && strcmp(text, ",") != 0)
        fail(EXIT_USAGE, "--decimal takes . or , and not '%s'", text);
    return text ? (unsigned char)text[0] : 0;
}

data_file open_data(const arguments *args, const char *path, reading how, const nn_net *net)
{
    refuse_both(args, OPTION_HEADER, OPTION_NO_HEADER);
    refuse_both(args, OPTION_HEADER_LINE, OPTION_NO_HEADER);
    data_file file = {.name = file_name(path)};
    nn_source source = {.size = sizeof source,
                        .flags = (args->value[OPTION_HEADER] ? NN_SOURCE_HEADER : 0u) |
                                 (args->value[OPTION_NO_HEADER] ? NN_SOURCE_NO_HEADER : 0u) |
                                 (how == READ_CHECKED ? 0u : NN_SOURCE_LAZY),
                        .separator = separator_option(args),
                        .decimal = decimal_option(args),
                        .path = path,
                        .header_line = count_option(args, OPTION_HEADER_LINE),
                        .missing_count = args->missing_marker_count,
                        .missing = args->missing_markers,
                        .model = net};
    if (args->value[OPTION_ENCODING]) {
        source.user = file.transcoder = open_transcoder(path, args->value[OPTION_ENCODING]);
        source.read = read_transcoded;
        source.path = file.name;
    }
    nn_error error = {0};
    check(how == READ_IN_BATCHES ? nn_table_open(&file.table, &source, &error)
                                 : nn_table_read(&file.table, &source, &error),
          &error);
    if (args->value[OPTION_TIME])
        check(nn_table_set_time_column(file.table, args->value[OPTION_TIME], &error), &error);
    if (args->value[OPTION_RUN])
        check(nn_table_set_run_column(file.table, args->value[OPTION_RUN], &error), &error);
    return file;
}

void close_data(data_file *file)
{
    for (uint32_t i = 0; nn_table_remark(file->table, i); i++)
        remark("%s: %s", file->name, nn_table_remark(file->table, i));
    nn_table_destroy(file->table);
    if (file->transcoder) {
        (void)iconv_close(file->transcoder->conversion);
        (void)fclose(file->transcoder->file);
        free(file->transcoder);
    }
}

/* A name may itself hold a comma. The list has room for one more item. */
static const char **column_list(const arguments *args, option which, const nn_table *table,
                                uint32_t *count)
{
    const char *text = args->value[which];
    uint32_t index;
    if (text && nn_table_find(table, text, &index, NULL) != NN_OK)
        return split_list(which, text, count);
    const char **list = allocate(2, sizeof *list);
    list[0] = text;
    *count = text != NULL;
    return list;
}

nn_status encode_by_options(const arguments *args, const data_file *file, uint32_t flags,
                            nn_dataset **data, nn_error *error)
{
    refuse_both(args, OPTION_CLASSIFY, OPTION_REGRESS);
    refuse_both(args, OPTION_IGNORE, OPTION_INPUTS);
    nn_encoding encoding = {.size = sizeof encoding,
                            .flags = flags | NN_ENCODE_OFFSETS |
                                     (args->value[OPTION_CLASSIFY] ? NN_ENCODE_CLASSIFY : 0u) |
                                     (args->value[OPTION_REGRESS] ? NN_ENCODE_REGRESS : 0u)};
    const char **targets = column_list(args, OPTION_TARGET, file->table, &encoding.target_count);
    const char **inputs = column_list(args, OPTION_INPUTS, file->table, &encoding.input_count);
    const char **ignored = column_list(args, OPTION_IGNORE, file->table, &encoding.ignored_count);
    if (args->value[OPTION_WEIGHT] && !encoding.input_count)
        ignored[encoding.ignored_count++] = args->value[OPTION_WEIGHT];
    encoding.targets = targets;
    encoding.inputs = inputs;
    encoding.ignored = ignored;
    const nn_status status = nn_table_encode(file->table, &encoding, data, error);
    free(targets);
    free(inputs);
    free(ignored);
    return status;
}

nn_dataset *read_like(const arguments *args, const char *path, const nn_dataset *like,
                      uint32_t flags)
{
    data_file file = open_data(args, path, READ_LAZY, NULL);
    nn_dataset *data = NULL;
    nn_error error = {0};
    check(nn_table_encode_like(file.table, like, flags | NN_ENCODE_CONSUME, &data, &error), &error);
    close_data(&file);
    return data;
}

nn_dataset *read_for(const arguments *args, const char *path, const nn_net *net, uint32_t flags)
{
    data_file file = open_data(args, path, READ_LAZY, net);
    nn_dataset *data = NULL;
    nn_error error = {0};
    check(nn_table_encode_for(file.table, net, flags | NN_ENCODE_CONSUME, &data, &error), &error);
    close_data(&file);
    return data;
}
