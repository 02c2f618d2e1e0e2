/** @file
 *  Saving to flash memory, safe against a power cut.
 *
 *  Two slots take turns. A save erases the one that does not hold the current model, programs the
 *  image, reads it back, and only then programs the record that makes it current. So a cut at any
 *  moment leaves exactly the old model or the new one. Nothing here uses the heap.
 *
 *      if (nn_flash_find(&flash, &image, &image_bytes) == NN_OK)
 *          nn_net_view(&net, memory, sizeof memory, image, image_bytes, 1);
 *      ... train ...
 *      nn_flash_save(&flash, net);
 */
#ifndef NNCORE_FLASH_H
#define NNCORE_FLASH_H

#include "net.h"

#ifdef __cplusplus
extern "C" {
#endif

/** The bytes that a slot needs for an image, when flash is programmed in units of `unit` bytes. */
#define NN_FLASH_SLOT_BYTES(image_bytes, unit)                                                     \
    (((unit) > 16 ? (unit) : 16) + ((image_bytes) + (unit)-1) / (unit) * (unit))

/** Two slots of memory-mapped flash. When a callback returns, reading the slot must show what it
 *  did, so it flushes any cache. An error from a callback ends the save and is passed on. */
typedef struct nn_flash {
    uint32_t size; /**< `sizeof(nn_flash)`. */
    uint32_t unit; /**< The bytes that are programmed at once: a power of two. */
    const void
        *slots[2];     /**< Where each can be read. They are 4-byte aligned and share no sector. */
    size_t slot_bytes; /**< The size of each. */
    /** Erases all of slot 0 or 1. */
    nn_status (*erase)(void *user, uint32_t slot);
    /** Programs one unit, at an offset into the slot that is a multiple of the unit. No unit is
     *  programmed twice between erasures. `data` is in RAM, aligned to 8 bytes or as `buffer` is.
     */
    nn_status (*program)(void *user, uint32_t slot, size_t offset, const void *data);
    void *user;   /**< Passed to the callbacks. */
    void *buffer; /**< Room for one unit. It may be NULL for units of up to 32 bytes. */
    /** Returns nonzero if reading `bytes` bytes from `offset` in the slot cannot fault. Both are
     *  multiples of the unit. It is called before each read, and is needed on chips where reading
     *  an erased or half-programmed unit raises a bus fault; elsewhere it may be NULL. */
    int32_t (*is_readable)(void *user, uint32_t slot, size_t offset, size_t bytes);
} nn_flash;

/** Finds the image that was saved last, and checks its checksum. It calls only `is_readable`.
 *  @return ::NN_ERROR_NOT_AN_IMAGE when neither slot holds one. */
nn_status nn_flash_find(const nn_flash *flash, const void **image, size_t *image_bytes);

/** Saves a net as the current model.
 *
 *  A net that is a view of the current slot becomes a view of the new one, so it can be trained and
 *  saved again and again. Any other net that borrows from the old slot lasts until the next save.
 *  @return ::NN_ERROR_MEMORY when the image does not fit, and ::NN_ERROR_READ_ONLY when the net
 *  borrows from the slot that would be erased: both before flash is touched. ::NN_ERROR_IO when
 *  flash does not read back what was programmed. */
nn_status nn_flash_save(const nn_flash *flash, nn_net *net);

/** Saves an image of any kind, such as an integer model that has just been received. It fails as
 *  nn_flash_save() does, and refuses an image that is cut short or has a wrong checksum. */
nn_status nn_flash_save_image(const nn_flash *flash, const void *image, size_t image_bytes);

#ifdef __cplusplus
}
#endif

#endif
