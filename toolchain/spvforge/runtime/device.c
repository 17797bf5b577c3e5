/* Errors, and the life of devices and buffers on any back end. */
#include "device.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "unexported.h"

#ifdef _WIN32
#include <windows.h>

static BOOL CALLBACK allocate_slot(INIT_ONCE *once, void *slot, void **context) {
    (void)once, (void)context;
    *(DWORD *)slot = FlsAlloc((PFLS_CALLBACK_FUNCTION)(void (*)(void))LocalFree); /* which outlives any DLL of ours */
    return TRUE;
}

/* The thread's own. With MinGW's thread-local variables, a DLL would need libgcc's DLL beside it. */
static char *message(void) {
    static INIT_ONCE once = INIT_ONCE_STATIC_INIT;
    static DWORD slot;
    static char last_resort[MESSAGE_SIZE];
    InitOnceExecuteOnce(&once, allocate_slot, &slot, NULL);
    char *text = FlsGetValue(slot);
    if (!text && (text = LocalAlloc(LPTR, MESSAGE_SIZE)) && !FlsSetValue(slot, text)) text = LocalFree(text);
    return text ? text : last_resort;
}
#else
#include <unistd.h>

/* The thread's own. */
static char *message(void) {
    static __thread char text[MESSAGE_SIZE];
    return text;
}
#endif

const char *spvforge_error(void) { return message(); }

spvforge_status spvforge_fail(spvforge_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message(), MESSAGE_SIZE, format, arguments);
    va_end(arguments);
    return status;
}

long spvforge_process(void) {
#ifdef _WIN32
    return 0; /* there is no fork */
#else
    return (long)getpid();
#endif
}

spvforge_status spvforge_check_process(const spvforge_device *device) {
    if (device->process == spvforge_process()) return SPVFORGE_OK;
    return spvforge_fail(SPVFORGE_INVALID, "%s was opened before a fork, so only the parent process can use it",
                         device->name);
}

const char *spvforge_device_name(const spvforge_device *device) { return device ? device->name : ""; }

spvforge_status spvforge_wait(spvforge_device *device) {
    return device ? device->back_end->wait(device) : spvforge_fail(SPVFORGE_INVALID, "the device is NULL");
}

void spvforge_close(spvforge_device *device) {
    if (!device) return;
    device->back_end->wait(device);
    if (device->free_programs) device->free_programs(device);
    while (device->buffers) spvforge_free(device->buffers);
    free(device->launch_room);
    device->back_end->close(device);
}

spvforge_status spvforge_new_buffer(spvforge_device *device, size_t size, spvforge_buffer **result) {
    if (!result) return spvforge_fail(SPVFORGE_INVALID, "the place for the buffer is NULL");
    *result = NULL;
    if (!device) return spvforge_fail(SPVFORGE_INVALID, "the device is NULL");
    if (size > PTRDIFF_MAX / 2) return spvforge_fail(SPVFORGE_NO_MEMORY, "cannot allocate %zu bytes", size);
    spvforge_buffer *buffer = malloc(sizeof *buffer);
    if (!buffer) return OUT_OF_MEMORY();
    *buffer = (spvforge_buffer){.device = device, .size = size, .next = device->buffers, .link = &device->buffers};
    if (buffer->next) buffer->next->link = &buffer->next;
    *result = device->buffers = buffer;
    return SPVFORGE_OK;
}

spvforge_status spvforge_allocate(spvforge_device *device, size_t size, const void *data, spvforge_buffer **buffer) {
    TRY(spvforge_new_buffer(device, size, buffer));
    spvforge_status status = device->back_end->allocate(*buffer);
    if (status == SPVFORGE_OK && data) status = spvforge_write(*buffer, 0, size, data);
    if (status != SPVFORGE_OK) {
        spvforge_free(*buffer);
        *buffer = NULL;
    }
    return status;
}

void spvforge_free(spvforge_buffer *buffer) {
    if (!buffer) return;
    if (buffer->storage) buffer->device->back_end->release(buffer);
    if (buffer->next) buffer->next->link = buffer->link;
    *buffer->link = buffer->next;
    free(buffer);
}

static spvforge_status check_copy(const spvforge_buffer *buffer, size_t offset, size_t size, const void *data) {
    if (!buffer || (size && !data)) return spvforge_fail(SPVFORGE_INVALID, "the buffer or the data is NULL");
    if (offset > buffer->size || size > buffer->size - offset)
        return spvforge_fail(SPVFORGE_INVALID, "%zu bytes at offset %zu do not fit in a buffer of %zu", size, offset,
                             buffer->size);
    return SPVFORGE_OK;
}

spvforge_status spvforge_write(spvforge_buffer *buffer, size_t offset, size_t size, const void *data) {
    TRY(check_copy(buffer, offset, size, data));
    return size ? buffer->device->back_end->write(buffer, offset, size, data) : SPVFORGE_OK;
}

spvforge_status spvforge_read(spvforge_buffer *buffer, size_t offset, size_t size, void *data) {
    TRY(check_copy(buffer, offset, size, data));
    return size ? buffer->device->back_end->read(buffer, offset, size, data) : SPVFORGE_OK;
}

spvforge_status spvforge_copy(spvforge_buffer *target, size_t target_offset, spvforge_buffer *source,
                              size_t source_offset, size_t size) {
    if (!target || !source) return spvforge_fail(SPVFORGE_INVALID, "a buffer is NULL");
    TRY(check_copy(target, target_offset, size, source));
    TRY(check_copy(source, source_offset, size, target));
    if (target->device != source->device) return spvforge_fail(SPVFORGE_INVALID, "the buffers are of two devices");
    if (target == source && target_offset < source_offset + size && source_offset < target_offset + size)
        return spvforge_fail(SPVFORGE_INVALID, "the two ranges of the buffer overlap");
    return size ? target->device->back_end->copy(target, target_offset, source, source_offset, size) : SPVFORGE_OK;
}
