/* Asks the preloaded zeleak about the program's own objects. There is nothing to link, and every function does
 * nothing when libzeleak.so is not preloaded. */
#ifndef ZELEAK_ZELEAK_H
#define ZELEAK_ZELEAK_H

/* NOLINTBEGIN(modernize-*): this is C */
#include <stddef.h>
#include <stdint.h>

/* A moment in the program's run. */
typedef uint64_t zeleak_mark_t;

/* Sets `pointer` to one of the library's functions, or to null. The weak symbol is read from the global offset table
 * by hand, because a compiler that is not making position-independent code would have the linker settle it as null. */
#if defined(__x86_64__) && defined(__ELF__) && !defined(__SYCL_DEVICE_ONLY__)
#define ZELEAK_FIND_(pointer, name) \
  __asm__(".weak " #name "\n\t{movq " #name "@GOTPCREL(%%rip), %0|mov %0, [rip + " #name "@GOTPCREL]}" : "=r"(pointer))
/* After a call, keeps it from becoming a jump, which would take the caller off the stack. */
#define ZELEAK_KEEP_FRAME_() __asm__ __volatile__("")
#else
#define ZELEAK_FIND_(pointer, name) ((pointer) = 0)
#define ZELEAK_KEEP_FRAME_() ((void)0)
#endif

/* Nonzero if the library is preloaded. */
static inline int zeleak_active(void) {
  zeleak_mark_t (*function)(void);
  ZELEAK_FIND_(function, zeleak_preload_mark);
  return function ? 1 : 0;
}

static inline zeleak_mark_t zeleak_mark(void) {
  zeleak_mark_t (*function)(void);
  ZELEAK_FIND_(function, zeleak_preload_mark);
  return function ? function() : 0;
}

/* How many objects were made since the mark, on any thread, and are still live. It counts those that the program owns,
 * not what a runtime has cached. */
static inline size_t zeleak_live_since(zeleak_mark_t mark) {
  size_t (*function)(zeleak_mark_t);
  ZELEAK_FIND_(function, zeleak_preload_live_since);
  return function ? function(mark) : 0;
}

/* Prints those objects with their stacks on stderr, and returns how many of them are not suppressed. */
static inline size_t zeleak_report_since(zeleak_mark_t mark) {
  size_t (*function)(zeleak_mark_t);
  ZELEAK_FIND_(function, zeleak_preload_report_since);
  return function ? function(mark) : 0;
}

/* Prints the errors since the mark that fail the gate, such as a kernel's overrun, and returns how many there are. */
static inline size_t zeleak_report_errors_since(zeleak_mark_t mark) {
  size_t (*function)(zeleak_mark_t);
  ZELEAK_FIND_(function, zeleak_preload_report_errors_since);
  return function ? function(mark) : 0;
}

/* The object is kept on purpose. For an event pool, module or queue, that covers its children too. */
static inline void zeleak_ignore(const void* handle) {
  void (*function)(const void*);
  ZELEAK_FIND_(function, zeleak_preload_ignore);
  if (function) function(handle);
}

/* What this thread has made since the mark is kept on purpose, with all that it holds. This is the way to ignore a SYCL
 * object, which has no handle to give. */
static inline void zeleak_ignore_since(zeleak_mark_t mark) {
  void (*function)(zeleak_mark_t);
  ZELEAK_FIND_(function, zeleak_preload_ignore_since);
  if (function) function(mark);
}

/* An allocator of the program's own has handed out a block. Call it from the allocating function, whose caller then
 * gets the blame. Pools are told apart by the text of their names. */
static inline void zeleak_pool_alloc(const char* pool, const void* block, size_t size) {
  void (*function)(const char*, const void*, size_t);
  ZELEAK_FIND_(function, zeleak_preload_pool_alloc);
  if (function) function(pool, block, size);
  ZELEAK_KEEP_FRAME_();
}

/* Call it before another thread can be handed the block. */
static inline void zeleak_pool_free(const char* pool, const void* block) {
  void (*function)(const char*, const void*);
  ZELEAK_FIND_(function, zeleak_preload_pool_free);
  if (function) function(pool, block);
  ZELEAK_KEEP_FRAME_();
}

/* Frees all the pool's blocks, as an arena does. */
static inline void zeleak_pool_reset(const char* pool) {
  void (*function)(const char*);
  ZELEAK_FIND_(function, zeleak_preload_pool_reset);
  if (function) function(pool);
  ZELEAK_KEEP_FRAME_();
}

/* Findings name the label that was in force when their calls were made: that of the thread, or else that of the main
 * thread. The text is copied, and null takes the label away. */
static inline void zeleak_set_label(const char* label) {
  void (*function)(const char*);
  ZELEAK_FIND_(function, zeleak_preload_set_label);
  if (function) function(label);
}

/* Reports call the object by this name. The text is copied. */
static inline void zeleak_set_name(const void* handle, const char* name) {
  void (*function)(const void*, const char*);
  ZELEAK_FIND_(function, zeleak_preload_set_name);
  if (function) function(handle, name);
}

#undef ZELEAK_FIND_
#undef ZELEAK_KEEP_FRAME_
/* NOLINTEND(modernize-*) */

#endif
