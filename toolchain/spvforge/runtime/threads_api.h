/* Threads, locks, atomic counts, the clock and the count of cores, under the same names on POSIX and Windows. */
#ifndef SPVFORGE_THREADS_API_H
#define SPVFORGE_THREADS_API_H

#include <stdbool.h>
#include <stdint.h>

#ifdef _WIN32
#include <windows.h>

typedef HANDLE thread_handle;
typedef SRWLOCK lock_handle;
typedef CONDITION_VARIABLE signal_handle;
typedef DWORD thread_result;
typedef volatile LONG shared_count;
#define THREAD_CALL WINAPI

#define init_lock InitializeSRWLock
#define acquire AcquireSRWLockExclusive
#define release ReleaseSRWLockExclusive
#define destroy_lock(lock) (void)(lock)
#define init_signal InitializeConditionVariable
#define await(signal, lock) SleepConditionVariableSRW(signal, lock, INFINITE, 0)
#define await_for(signal, lock, milliseconds) SleepConditionVariableSRW(signal, lock, milliseconds, 0)
#define wake_one WakeConditionVariable
#define wake_all WakeAllConditionVariable
#define destroy_signal(signal) (void)(signal)
#define join_thread(thread) (WaitForSingleObject(thread, INFINITE), CloseHandle(thread))
#define load_count(count) InterlockedOr(count, 0)
#define add_count(count, change) InterlockedAdd(count, change)
#define exchange_count InterlockedExchange
#define replace_count(count, expected, value) (InterlockedCompareExchange(count, value, expected) == (expected))
#define relax YieldProcessor
#define yield_core SwitchToThread

static inline uint64_t nanoseconds(void) {
    LARGE_INTEGER ticks, rate;
    QueryPerformanceCounter(&ticks);
    QueryPerformanceFrequency(&rate);
    return (uint64_t)((double)ticks.QuadPart * (1e9 / (double)rate.QuadPart));
}

static inline bool start_thread(thread_handle *thread, size_t stack, LPTHREAD_START_ROUTINE work, void *argument) {
    *thread = CreateThread(NULL, stack, work, argument, STACK_SIZE_PARAM_IS_A_RESERVATION, NULL);
    return *thread != NULL;
}

static inline unsigned usable_cores(void) { return GetActiveProcessorCount(ALL_PROCESSOR_GROUPS); }

#else
#include <pthread.h>
#include <sched.h>
#include <time.h>
#include <unistd.h>

typedef pthread_t thread_handle;
typedef pthread_mutex_t lock_handle;
typedef pthread_cond_t signal_handle;
typedef void *thread_result;
typedef int32_t shared_count;
#define THREAD_CALL

#define init_lock(lock) pthread_mutex_init(lock, NULL)
#define acquire pthread_mutex_lock
#define release pthread_mutex_unlock
#define destroy_lock pthread_mutex_destroy
#define init_signal(signal) pthread_cond_init(signal, NULL)
#define await pthread_cond_wait
#define wake_one pthread_cond_signal
#define wake_all pthread_cond_broadcast
#define destroy_signal pthread_cond_destroy
#define join_thread(thread) pthread_join(thread, NULL)
#define load_count(count) __atomic_load_n(count, __ATOMIC_SEQ_CST)
#define add_count(count, change) __atomic_add_fetch(count, change, __ATOMIC_SEQ_CST) /* gives the sum */
#define exchange_count(count, value) __atomic_exchange_n(count, value, __ATOMIC_SEQ_CST)
#define replace_count __sync_bool_compare_and_swap
#define yield_core sched_yield

/* For each turn of a loop that spins. */
static inline void relax(void) {
#if defined(__x86_64__) || defined(__i386__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

static inline uint64_t nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

/* For less than a second. */
static inline void await_for(signal_handle *signal, lock_handle *lock, long milliseconds) {
    struct timespec end;
    clock_gettime(CLOCK_REALTIME, &end);
    end.tv_nsec += milliseconds * 1000000;
    end.tv_sec += end.tv_nsec / 1000000000;
    end.tv_nsec %= 1000000000;
    pthread_cond_timedwait(signal, lock, &end);
}

static inline bool start_thread(thread_handle *thread, size_t stack, void *(*work)(void *), void *argument) {
    pthread_attr_t attributes;
    if (pthread_attr_init(&attributes)) return false;
    bool started =
        !pthread_attr_setstacksize(&attributes, stack) && !pthread_create(thread, &attributes, work, argument);
    pthread_attr_destroy(&attributes);
    return started;
}

static inline unsigned usable_cores(void) {
#ifdef CPU_COUNT
    cpu_set_t allowed;
    if (!sched_getaffinity(0, sizeof allowed, &allowed)) return (unsigned)CPU_COUNT(&allowed);
#endif
    long online = sysconf(_SC_NPROCESSORS_ONLN);
    return online > 0 ? (unsigned)online : 1;
}
#endif

#endif
