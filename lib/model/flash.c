/* Two slots of flash that take turns. A slot holds a record, and from the next whole unit an image.
 *
 * The record is programmed last. It holds a sequence number beside its complement: an erasure or a
 * programming that is cut short moves bits one way only, so it cannot turn one such pair into
 * another. The record also names its image, by checksum. */
#include "../../include/nncore/flash.h"
#include "image.h"

#define SLOT_TAG NNI_TAG('S', 'L', 'O', 'T')
enum { AT_SLOT_TAG = 0, AT_SEQUENCE = 4, AT_COMPLEMENT = 8, AT_CHECKSUM = 12, RECORD_BYTES = 16 };
enum { NO_SLOT = 2, SMALL_UNIT = 32 };

/* Gathers bytes into units, and programs them into one slot. */
typedef struct slot_writer {
    nn_flash flash;
    uint32_t slot, sequence;
    size_t offset, used;
    uint64_t small_unit[SMALL_UNIT / 8];
} slot_writer;

static size_t image_offset(const nn_flash *flash)
{
    return nni_max(flash->unit, RECORD_BYTES);
}

static const unsigned char *slot_start(const nn_flash *flash, uint32_t slot)
{
    return flash->slots[slot];
}

static int slot_contains(const nn_flash *flash, uint32_t slot, const void *address)
{
    return (uintptr_t)address - (uintptr_t)flash->slots[slot] < flash->slot_bytes;
}

static nn_status read_flash_struct(nn_flash *flash, const nn_flash *given)
{
    const nn_status status = nni_read_struct(flash, sizeof *flash, given);
    if (status)
        return status;
    if (!flash->unit || flash->unit & (flash->unit - 1) || !flash->slots[0] || !flash->slots[1] ||
        flash->slot_bytes <= image_offset(flash) || slot_contains(flash, 0, flash->slots[1]) ||
        slot_contains(flash, 1, flash->slots[0]))
        return NN_ERROR_ARGUMENT;
    return ((uintptr_t)flash->slots[0] | (uintptr_t)flash->slots[1]) % 4 ? NN_ERROR_ALIGNMENT
                                                                         : NN_OK;
}

/* Checks the envelope of an image of any kind, and gives its size. */
static nn_status measure_any_image(const unsigned char *image, size_t available, size_t *bytes)
{
    uint32_t contents = 0;
    const uint32_t kind = available >= NNI_HEADER_BYTES ? nni_get_image_kind(image) : 0;
    const nn_status status = nni_open_envelope(image, available, kind, &contents);
    *bytes = status ? 0 : nni_get_image_bytes(image);
    return status;
}

/* Whether the units that hold `bytes` bytes from `offset`, a multiple of the unit, can be read. */
static int is_slot_readable(const nn_flash *flash, uint32_t slot, size_t offset, size_t bytes)
{
    const size_t mask = (size_t)flash->unit - 1;
    if (!flash->is_readable)
        return 1;
    return bytes <= ((flash->slot_bytes - offset) & ~mask) &&
           flash->is_readable(flash->user, slot, offset, (bytes + mask) & ~mask);
}

static nn_status check_slot_image(const nn_flash *flash, uint32_t slot, size_t *bytes,
                                  uint32_t *checksum)
{
    const size_t offset = image_offset(flash), capacity = flash->slot_bytes - offset;
    const unsigned char *image = slot_start(flash, slot) + offset;
    if (capacity < NNI_HEADER_BYTES || !is_slot_readable(flash, slot, offset, NNI_HEADER_BYTES) ||
        nni_get_image_bytes(image) < NNI_ENVELOPE_BYTES ||
        !is_slot_readable(flash, slot, offset, nni_get_image_bytes(image)))
        return NN_ERROR_IO;
    const nn_status status = measure_any_image(image, capacity, bytes);
    if (!status)
        *checksum = nni_read_word(image + *bytes - 4);
    return status;
}

/* Returns 0 for an unreadable record; slot_is_whole() rejects such a slot. */
static uint32_t slot_sequence(const nn_flash *flash, uint32_t slot)
{
    if (!is_slot_readable(flash, slot, 0, RECORD_BYTES))
        return 0;
    return nni_read_word(slot_start(flash, slot) + AT_SEQUENCE);
}

static int slot_is_whole(const nn_flash *flash, uint32_t slot, size_t *bytes)
{
    const unsigned char *record = slot_start(flash, slot);
    uint32_t checksum;
    return is_slot_readable(flash, slot, 0, RECORD_BYTES) &&
           nni_read_word(record + AT_SLOT_TAG) == SLOT_TAG &&
           nni_read_word(record + AT_COMPLEMENT) == (uint32_t)~slot_sequence(flash, slot) &&
           !check_slot_image(flash, slot, bytes, &checksum) &&
           nni_read_word(record + AT_CHECKSUM) == checksum;
}

/* The later of the slots that are whole. Sequence numbers may wrap. */
static uint32_t current_slot(const nn_flash *flash, size_t *bytes)
{
    const uint32_t later = slot_sequence(flash, 1) - slot_sequence(flash, 0) < 0x80000000u;
    return slot_is_whole(flash, later, bytes)    ? later
           : slot_is_whole(flash, !later, bytes) ? !later
                                                 : NO_SLOT;
}

nn_status nn_flash_find(const nn_flash *flash, const void **image, size_t *image_bytes)
{
    nn_flash ours;
    size_t bytes;
    const nn_status status =
        image && image_bytes ? read_flash_struct(&ours, flash) : NN_ERROR_ARGUMENT;
    if (status)
        return status;
    const uint32_t slot = current_slot(&ours, &bytes);
    if (slot == NO_SLOT)
        return NN_ERROR_NOT_AN_IMAGE;
    *image = slot_start(&ours, slot) + image_offset(&ours);
    *image_bytes = bytes;
    return NN_OK;
}

static nn_status write_to_slot(void *user, const void *data, size_t bytes)
{
    slot_writer *writer = user;
    const nn_flash *flash = &writer->flash;
    for (size_t i = 0; i < bytes; i++) {
        ((unsigned char *)flash->buffer)[writer->used++] = ((const unsigned char *)data)[i];
        if (writer->used < flash->unit)
            continue;
        const nn_status status =
            flash->program(flash->user, writer->slot, writer->offset, flash->buffer);
        if (status)
            return status;
        writer->offset += flash->unit;
        writer->used = 0;
    }
    return NN_OK;
}

static nn_status finish_unit(slot_writer *writer)
{
    const unsigned char erased = 0xFF;
    nn_status status = NN_OK;
    while (writer->used && !status)
        status = write_to_slot(writer, &erased, 1);
    return status;
}

/* Chooses the slot and erases it, unless the image is read from there: from `source` or `other`. */
static nn_status begin_save(slot_writer *writer, const nn_flash *given, size_t bytes,
                            const void *source, const void *other)
{
    nn_flash *flash = &writer->flash;
    const nn_status status = read_flash_struct(flash, given);
    if (status)
        return status;
    if (!flash->erase || !flash->program || (!flash->buffer && flash->unit > SMALL_UNIT))
        return NN_ERROR_ARGUMENT;
    if (!flash->buffer)
        flash->buffer = writer->small_unit;
    if (bytes > ((flash->slot_bytes - image_offset(flash)) & ~((size_t)flash->unit - 1)))
        return NN_ERROR_MEMORY;
    size_t old_bytes;
    const uint32_t current = current_slot(flash, &old_bytes);
    writer->slot = current == NO_SLOT ? (uint32_t)slot_contains(flash, 0, source) : !current;
    writer->sequence = current == NO_SLOT ? 0 : slot_sequence(flash, current) + 1;
    writer->offset = image_offset(flash);
    writer->used = 0;
    if (slot_contains(flash, writer->slot, source) || slot_contains(flash, writer->slot, other))
        return NN_ERROR_READ_ONLY;
    return flash->erase(flash->user, writer->slot);
}

/* Reads the image back, and programs the record that makes it current. */
static nn_status commit_save(slot_writer *writer)
{
    unsigned char record[RECORD_BYTES];
    size_t bytes;
    uint32_t checksum;
    nn_status status = finish_unit(writer);
    if (status || check_slot_image(&writer->flash, writer->slot, &bytes, &checksum))
        return status ? status : NN_ERROR_IO;
    nni_write_word(record + AT_SLOT_TAG, SLOT_TAG);
    nni_write_word(record + AT_SEQUENCE, writer->sequence);
    nni_write_word(record + AT_COMPLEMENT, ~writer->sequence);
    nni_write_word(record + AT_CHECKSUM, checksum);
    writer->offset = 0;
    status = write_to_slot(writer, record, sizeof record);
    if (!status)
        status = finish_unit(writer);
    /* What flash now holds decides, whatever the callback said: the next start will go by that. */
    if (current_slot(&writer->flash, &bytes) == writer->slot &&
        slot_sequence(&writer->flash, writer->slot) == writer->sequence)
        return NN_OK;
    return status ? status : NN_ERROR_IO;
}

/* The same place in the new slot, for an address in the old one. */
static void *moved_to_slot(const slot_writer *writer, const void *address)
{
    const nn_flash *flash = &writer->flash;
    if (!slot_contains(flash, !writer->slot, address))
        return (void *)address;
    return (void *)(slot_start(flash, writer->slot) +
                    ((const unsigned char *)address - slot_start(flash, !writer->slot)));
}

nn_status nn_flash_save(const nn_flash *flash, nn_net *net)
{
    slot_writer writer;
    if (!net)
        return NN_ERROR_ARGUMENT;
    nn_status status =
        begin_save(&writer, flash, nn_net_image_size(net), net->ports, net->owner->ports);
    if (status || (status = nn_net_stream_image(net, write_to_slot, &writer)) ||
        (status = commit_save(&writer)))
        return status;
    net->ports = moved_to_slot(&writer, net->ports);
    net->absolute_ports = moved_to_slot(&writer, net->absolute_ports);
    net->text = moved_to_slot(&writer, net->text);
    for (nni_link *link = net->layers[1].links; link; link = link->next)
        link->w.at = moved_to_slot(&writer, link->w.at);
    memset(&net->shallow, 0, sizeof net->shallow); /* it caches pointers to the biases */
    return NN_OK;
}

nn_status nn_flash_save_image(const nn_flash *flash, const void *image, size_t image_bytes)
{
    slot_writer writer;
    size_t bytes;
    nn_status status = image ? measure_any_image(image, image_bytes, &bytes) : NN_ERROR_ARGUMENT;
    if (status || (status = begin_save(&writer, flash, bytes, image, image)) ||
        (status = write_to_slot(&writer, image, bytes)))
        return status;
    return commit_save(&writer);
}
