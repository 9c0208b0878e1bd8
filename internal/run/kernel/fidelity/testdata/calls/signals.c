// Handlers, masks, queues and stacks, and calls that a signal interrupts.
#include "calls.h"

#include <fenv.h>
#include <ucontext.h>

static volatile long seen; // the signals so far, as digits of base 100
static siginfo_t last;

static void note(int sig) { seen = seen % 100000000 * 100 + sig; }

static long take_seen(void) {
	long was = seen;
	seen = 0;
	return was;
}

static long set_of(int blocked) {
	sigset_t set = {0};
	blocked ? pthread_sigmask(SIG_BLOCK, NULL, &set) : sigpending(&set);
	return *(long *)&set;
}

static void note_mask(int sig) { seen = set_of(1) + sig; }

static void note_info(int sig, siginfo_t *info, void *context) { last = *info, note(sig == SIGRTMIN + 1 ? info->si_value.sival_int : sig), (void)context; }

static void inform(int sig, void (*handler)(int, siginfo_t *, void *)) { sigaction(sig, &(struct sigaction){.sa_sigaction = handler, .sa_flags = SA_SIGINFO}, NULL); }

static void raise_another(int sig) { raise(SIGUSR2), note(sig); }

GROUP(handlers) {
	struct sigaction action = {.sa_handler = note_mask}, old;
	R(sigaction(SIGKILL, &action, NULL)), R(syscall(SYS_rt_sigaction, 65, NULL, buffer, 8)), R(syscall(SYS_rt_sigaction, SIGUSR1, BAD, NULL, 8)), R(syscall(SYS_rt_sigaction, SIGUSR1, NULL, buffer, 4));
	for (int sig = 1; sig < 32; sig++) R(sigaction(sig, NULL, &old) ?: (long)old.sa_handler);
	R(kill(getpid(), 0)), R(kill(getpid(), 65)), R(kill(INT_MAX, 0)), R(syscall(SYS_tgkill, getpid(), INT_MAX, 0)), R(raise(SIGCHLD)), R(raise(SIGWINCH));
	sigaddset(&action.sa_mask, SIGHUP), R(sigaction(SIGUSR1, &action, NULL)), R(raise(SIGUSR1)), R(take_seen()), R(set_of(1));
	R(sigaction(SIGUSR1, NULL, &old)), R(old.sa_handler == note_mask), R(sigismember(&old.sa_mask, SIGHUP));
	handle(SIGUSR1, note_mask, SA_NODEFER | SA_RESETHAND), raise(SIGUSR1), R(take_seen()), sigaction(SIGUSR1, NULL, &old), R(old.sa_handler == SIG_DFL);
	handle(SIGUSR1, raise_another, 0), handle(SIGUSR2, note, 0), raise(SIGUSR1), R(take_seen());
	inform(SIGTERM, note_info), kill(getpid(), SIGTERM), R(last.si_code), R(last.si_pid == getpid()), R(last.si_uid), raise(SIGTERM), R(last.si_code), R(take_seen());
	handle(SIGSYS, note, 0), handle(SIGTRAP, note, 0), handle(SIGSEGV, note, 0), raise(SIGSYS), raise(SIGTRAP), raise(SIGSEGV), R(take_seen());
	int ends[2];
	pipe(ends), close(ends[0]), handle(SIGPIPE, note, 0), R(write(ends[1], "a", 1)), R(take_seen());
}

GROUP(masks) {
	sigset_t all, none, one;
	sigfillset(&all), sigemptyset(&none), sigemptyset(&one), sigaddset(&one, SIGUSR1);
	R(syscall(SYS_rt_sigprocmask, 9, &all, NULL, 8)), R(syscall(SYS_rt_sigprocmask, SIG_BLOCK, BAD, NULL, 8));
	handle(SIGUSR1, note, 0), handle(SIGUSR2, note, 0), inform(SIGRTMIN + 1, note_info);
	R(sigprocmask(SIG_SETMASK, &all, NULL)), R(set_of(1)), raise(SIGUSR2), raise(SIGUSR1), raise(SIGUSR1), R(set_of(0)), R(take_seen());
	R(sigprocmask(SIG_SETMASK, &none, NULL)), R(take_seen());
	mask(SIG_BLOCK, SIGRTMIN + 1);
	for (int i = 1; i <= 3; i++) R(sigqueue(getpid(), SIGRTMIN + 1, (union sigval){i}));
	mask(SIG_UNBLOCK, SIGRTMIN + 1), R(take_seen()), R(last.si_code);
	mask(SIG_BLOCK, SIGUSR1), raise(SIGUSR1), handle(SIGUSR1, SIG_IGN, 0), R(set_of(0)), handle(SIGUSR1, note, 0);
	R(sigtimedwait(&one, &last, &(struct timespec){0, MS})), kill(getpid(), SIGUSR1), R(sigwaitinfo(&one, &last)), R(last.si_code), R(take_seen());
	raise(SIGUSR1), R(sigsuspend(&none)), R(take_seen()), R(set_of(1));
	raise(SIGUSR1), R(ppoll(NULL, 0, NULL, &none)), raise(SIGUSR1), R(pselect(0, NULL, NULL, NULL, NULL, &none));
	raise(SIGUSR1), R(epoll_pwait(epoll_create1(0), (struct epoll_event *)buffer, 1, -1, &none)), R(take_seen()), R(set_of(1));
	struct signalfd_siginfo infos[2];
	int fd = R(signalfd(-1, &one, SFD_NONBLOCK));
	R(read(fd, infos, sizeof infos)), kill(getpid(), SIGUSR1), R(poll(&(struct pollfd){fd, POLLIN}, 1, 0)), R(read(fd, infos, 8));
	R(read(fd, infos, sizeof infos)), R(infos[0].ssi_signo), R(infos[0].ssi_pid == (uint32_t)getpid()), R(signalfd(fd, &none, 0)), R(signalfd(1, &one, 0));
}

static char spare_stack[1 << 16];
static sigjmp_buf escape;

static void note_stack(int sig) {
	stack_t now;
	sigaltstack(NULL, &now);
	seen = 1000 * ((char *)&sig > spare_stack && (char *)&sig < spare_stack + sizeof spare_stack) + 100 * now.ss_flags + (sigaltstack(&(stack_t){spare_stack, 0, 1 << 15}, NULL) ? errno : 0);
}

static void jump_out(int sig, siginfo_t *info, void *context) { note_info(sig, info, context), siglongjmp(escape, 1); }

static void skip_two_bytes(int sig, siginfo_t *info, void *context) {
	greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
	note_info(sig, info, context), registers[REG_RAX] = 77, registers[REG_RIP] += 2;
	__asm__ volatile("pxor %%xmm7, %%xmm7" ::: "xmm7");
}

static void unprotect(int sig, siginfo_t *info, void *context) { note_info(sig, info, context), mprotect((void *)((long)info->si_addr & -PAGE), PAGE, PROT_READ | PROT_WRITE); }

static int recurse(volatile char *above) {
	volatile char frame[4000] = {*above};
	return recurse(frame) + frame[1];
}

static void change_state(int sig) { seen = fegetround() + sig, fesetround(FE_UPWARD), sigaltstack(&(stack_t){spare_stack, 0, sizeof spare_stack}, NULL); }

GROUP(handler_state) {
	stack_t stack;
	sigaltstack(&(stack_t){spare_stack, 0, 1 << 15}, NULL), fesetround(FE_DOWNWARD), handle(SIGUSR1, change_state, 0), raise(SIGUSR1);
	R(take_seen()), R(fegetround()), R(sigaltstack(NULL, &stack)), R(stack.ss_size);
}

GROUP(faults) {
	stack_t old;
	R(sigaltstack(NULL, &old)), R(old.ss_flags), R(syscall(SYS_sigaltstack, &(stack_t){spare_stack, 0, 100}, NULL)), R(syscall(SYS_sigaltstack, &(stack_t){spare_stack, 9, sizeof spare_stack}, NULL));
	R(sigaltstack(&(stack_t){spare_stack, 0, sizeof spare_stack}, NULL)), handle(SIGUSR1, note_stack, SA_ONSTACK), raise(SIGUSR1), R(take_seen());
	inform(SIGSEGV, jump_out), inform(SIGFPE, jump_out);
	if (!sigsetjmp(escape, 1)) *(volatile int *)BAD = 1;
	R(last.si_code), R(last.si_addr);
	if (!sigsetjmp(escape, 1)) seen /= last.si_errno;
	R(last.si_code), R(take_seen()), R(set_of(1));
	long rax = 0, kept = 5;
	inform(SIGILL, skip_two_bytes);
	__asm__ volatile("movq %1, %%xmm7; ud2; movq %%xmm7, %1" : "+a"(rax), "+d"(kept)::"xmm7", "memory");
	R(rax), R(kept), R(last.si_code);
	volatile char *page = mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	inform(SIGSEGV, unprotect), page[9] = 3, R(page[9]), R(last.si_code), R(last.si_addr == page + 9);
	sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = jump_out, .sa_flags = SA_SIGINFO | SA_ONSTACK}, NULL);
	if (!sigsetjmp(escape, 1)) recurse(buffer);
	R(take_seen()), R(sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, &old)), R(old.ss_size);
}

static int ends[2];
static volatile long handled_by;

static void feed_at_third(int sig) {
	if (++seen == 3) write(ends[1], &sig, 1);
}

static void note_thread(int sig) { handled_by = syscall(SYS_gettid), note(sig); }

static void *take_signal(void *unused) {
	sigset_t none;
	sigemptyset(&none), sigsuspend(&none);
	return (char *)unused + (handled_by == syscall(SYS_gettid));
}

GROUP(interruptions) {
	int word = 0;
	pipe(ends), handle(SIGALRM, note, 0), tick(1);
	R(read(ends[0], buffer, 1)), R(syscall(SYS_futex, &word, 0, 0, NULL)), R(write(ends[1], buffer, sizeof buffer)), R(write(ends[1], buffer, 1));
	pid_t child = CHILD(for (;;) pause());
	R(status_of(child)), handle(SIGALRM, note, SA_RESTART);
	R(poll(NULL, 0, -1)), R(select(0, NULL, NULL, NULL, NULL)), R(epoll_wait(epoll_create1(0), (struct epoll_event *)buffer, 1, -1));
	tick(0), kill(child, SIGKILL), R(status_of(child));
	pipe(ends), seen = 0, handle(SIGALRM, feed_at_third, SA_RESTART), tick(1), R(read(ends[0], buffer, 9)), tick(0);
	handle(SIGUSR1, note_thread, 0), mask(SIG_BLOCK, SIGUSR1);
	pthread_t taker = spawn(take_signal, NULL);
	R(kill(getpid(), SIGUSR1)), R(join(taker));
	taker = spawn(take_signal, NULL), R(pthread_kill(taker, SIGUSR1)), R(join(taker));
}
