//! What the runner and the programs may do. Landlock and seccomp need no privilege, so this works as
//! any user, and under Pod Security `restricted`.

use std::collections::BTreeMap;
use std::io;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Context;
use landlock::{
    ABI, Access, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreated,
    RulesetCreatedAttr, path_beneath_rules,
};
use libc::*;
use seccompiler::SeccompCmpOp::{self, Eq, MaskedEq};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCondition, SeccompFilter, SeccompRule,
};

/// The address space of one program, as in EvalPlus and LiveCodeBench.
pub const MEMORY_BYTES: u64 = 4 << 30;
const OUTPUT_BYTES: u64 = 64 << 20;
const OPEN_FILES: u64 = 64;

/// Calls that reach nothing outside the process, or only files that Landlock guards. Any that is not
/// listed fails, so there is no socket, signal to another process, `ptrace`, `chmod` or `truncate`.
#[rustfmt::skip]
const HARMLESS: &[c_long] = &[
    SYS_read, SYS_readv, SYS_pread64, SYS_write, SYS_writev, SYS_pwrite64, SYS_lseek, SYS_close,
    SYS_close_range, SYS_dup, SYS_dup3, SYS_pipe2, SYS_fstat, SYS_newfstatat, SYS_statx,
    SYS_faccessat, SYS_faccessat2, SYS_readlinkat, SYS_getdents64, SYS_getcwd,
    SYS_brk, SYS_mmap, SYS_munmap, SYS_mremap, SYS_mprotect, SYS_madvise,
    SYS_rt_sigaction, SYS_rt_sigprocmask, SYS_rt_sigreturn, SYS_rt_sigsuspend, SYS_sigaltstack,
    SYS_setitimer, SYS_getitimer, SYS_restart_syscall,
    SYS_futex, SYS_set_tid_address, SYS_set_robust_list, SYS_rseq, SYS_sched_yield,
    SYS_sched_getaffinity, SYS_exit, SYS_exit_group,
    SYS_clock_gettime, SYS_clock_getres, SYS_gettimeofday, SYS_clock_nanosleep, SYS_nanosleep,
    SYS_times, SYS_getrusage, SYS_getrandom, SYS_uname, SYS_sysinfo,
    SYS_getpid, SYS_gettid, SYS_getppid, SYS_getuid, SYS_geteuid, SYS_getgid, SYS_getegid,
    SYS_ppoll, SYS_pselect6, SYS_epoll_create1, SYS_epoll_ctl, SYS_epoll_pwait,
    SYS_getsockname, SYS_sendto, SYS_recvfrom,
];
/// The older forms of the same calls, which only this architecture has.
#[cfg(target_arch = "x86_64")]
#[rustfmt::skip]
const OLDER: &[c_long] = &[
    SYS_arch_prctl, SYS_access, SYS_stat, SYS_lstat, SYS_readlink, SYS_dup2, SYS_pipe, SYS_poll,
    SYS_select, SYS_epoll_wait, SYS_alarm, SYS_pause, SYS_time,
];
#[cfg(not(target_arch = "x86_64"))]
const OLDER: &[c_long] = &[];
/// What the runner needs to start and to fork programs. A file in memory would escape their limit.
const RUNNER_ONLY: &[c_long] =
    &[SYS_execve, SYS_clone, SYS_wait4, SYS_prctl, SYS_prlimit64, SYS_memfd_create];

type Rules = BTreeMap<c_long, Vec<SeccompRule>>;

/// The call is allowed when this argument compares so with one of the values.
fn when(argument: u8, test: SeccompCmpOp, values: &[u64]) -> anyhow::Result<Vec<SeccompRule>> {
    let rule = |&value| {
        let condition =
            SeccompCondition::new(argument, SeccompCmpArgLen::Dword, test.clone(), value);
        Ok(SeccompRule::new(vec![condition?])?)
    };
    values.iter().map(rule).collect()
}

fn shared_rules() -> anyhow::Result<Rules> {
    let mut rules: Rules = HARMLESS.iter().chain(OLDER).map(|&call| (call, Vec::new())).collect();
    // Before Linux 6.2, Landlock lets a file that may only be read be truncated as it is opened.
    let mut opens = when(2, MaskedEq(O_TRUNC as u64), &[0])?;
    opens.extend(when(2, MaskedEq(O_ACCMODE as u64), &[O_WRONLY, O_RDWR].map(|mode| mode as u64))?);
    let descriptors = [F_DUPFD, F_DUPFD_CLOEXEC, F_GETFD, F_SETFD, F_GETFL, F_SETFL];
    rules.extend([
        (SYS_openat, opens),
        (SYS_fcntl, when(1, Eq, &descriptors.map(|command| command as u64))?),
        (SYS_ioctl, when(1, Eq, &[FIOCLEX, FIONCLEX, FIONBIO])?),
        // asyncio wakes itself through a pair. Unlike datagrams, a stream cannot be sent elsewhere.
        (SYS_socketpair, when(1, MaskedEq(0xf), &[SOCK_STREAM as u64])?),
    ]);
    Ok(rules)
}

/// Other calls fail as if the kernel lacked them, which makes the C library try an older one.
fn compile(rules: Rules) -> anyhow::Result<BpfProgram> {
    let (refuse, arch) = (SeccompAction::Errno(ENOSYS as u32), std::env::consts::ARCH.try_into()?);
    Ok(SeccompFilter::new(rules, refuse, SeccompAction::Allow, arch)?.try_into()?)
}

/// The filter that each program adds to the runner's, as the kernel reads it. It may start threads
/// but no process, and may change no limit but its stack's.
pub fn program_filter() -> anyhow::Result<Vec<u8>> {
    let mut rules = shared_rules()?;
    let no_new_limit = SeccompCondition::new(2, SeccompCmpArgLen::Qword, Eq, 0)?;
    let own = SeccompCondition::new(0, SeccompCmpArgLen::Dword, Eq, 0)?;
    let stack = SeccompCondition::new(1, SeccompCmpArgLen::Dword, Eq, RLIMIT_STACK.into())?;
    let limits = vec![SeccompRule::new(vec![no_new_limit])?, SeccompRule::new(vec![own, stack])?];
    let thread = CLONE_THREAD as u64;
    rules.extend([(SYS_clone, when(0, MaskedEq(thread), &[thread])?), (SYS_prlimit64, limits)]);
    let bytes = |step: seccompiler::sock_filter| {
        [&step.code.to_ne_bytes()[..], &[step.jt, step.jf], &step.k.to_ne_bytes()].concat()
    };
    Ok(compile(rules)?.into_iter().flat_map(bytes).collect())
}

/// Files may be read only among `readable`, and none may be written.
fn file_rules(readable: &[PathBuf]) -> anyhow::Result<RulesetCreated> {
    let ruleset = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    let ruleset = ruleset.handle_access(AccessFs::from_all(ABI::V1)).context(
        "this kernel has no Landlock; it takes Linux 5.13 or later, with `landlock` among its security \
         modules and allowed by the container's seccomp profile",
    )?;
    let ruleset = ruleset.create()?.set_compatibility(CompatLevel::BestEffort);
    Ok(ruleset
        .add_rules(path_beneath_rules(readable, AccessFs::from_read(ABI::V1)))?
        .add_rules(path_beneath_rules(["/dev/null"], AccessFs::ReadFile | AccessFs::WriteFile))?)
}

/// Confines the command from its first instruction. It ends with the thread that starts it.
pub fn confine(command: &mut Command, readable: &[PathBuf]) -> anyhow::Result<()> {
    let mut rules = shared_rules()?;
    rules.extend(RUNNER_ONLY.iter().map(|&call| (call, Vec::new())));
    rules.insert(SYS_prlimit64, when(0, Eq, &[0])?);
    let (filter, mut files) = (compile(rules)?, Some(file_rules(readable)?));
    let limits = [
        (RLIMIT_AS, MEMORY_BYTES),
        (RLIMIT_FSIZE, OUTPUT_BYTES),
        (RLIMIT_NOFILE, OPEN_FILES),
        (RLIMIT_CORE, 0),
    ];
    let enter = move || {
        // SAFETY: each call takes integers, or a pointer to a value that outlives it.
        let failed = unsafe {
            let set =
                |&(resource, most)| setrlimit(resource, &rlimit { rlim_cur: most, rlim_max: most });
            limits.iter().any(|limit| set(limit) != 0)
                || prctl(PR_SET_PDEATHSIG, SIGKILL) != 0
                || syscall(SYS_close_range, 3, u32::MAX, CLOSE_RANGE_CLOEXEC) != 0
        };
        let is_confined = !failed
            && files.take().is_some_and(|files| files.restrict_self().is_ok())
            && seccompiler::apply_filter(&filter).is_ok();
        if is_confined { Ok(()) } else { Err(io::Error::last_os_error()) }
    };
    // SAFETY: between fork and exec, `enter` only makes system calls on what was prepared above.
    unsafe { command.process_group(0).pre_exec(enter) };
    Ok(())
}
